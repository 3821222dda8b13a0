//! Gives custom instructions their encodings.
//!
//! Operands fill a free word's bits in a fixed order, and the bits that they leave tell instructions apart, taken in
//! the opposite order. That is a prefix code, so by Kraft's inequality instructions fit exactly when their shares of
//! the space add up to at most one.

use super::operand::{Operands, Role};
use super::{Encoding, Field, Machine, Pattern};

/// Bits for so many registers are never used to tell instructions apart, as cores pass them on as operands.
const RESERVED_REGISTER_FIELDS: usize = 3;

/// The unused words of one length.
#[derive(Clone, Debug, PartialEq)]
pub struct FreeSpace {
    pub bytes: u32,
    /// Each leaves the same bits open.
    pub patterns: Vec<Pattern>,
    /// The open bits, in the order that operands fill them.
    pub positions: Vec<u8>,
    pub stop: Option<u8>,
    /// Cycles lost to fetching a word of this length.
    pub fetch_cycles: u32,
}

/// What an encoding has to hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    pub inputs: usize,
    pub outputs: usize,
    /// Of all its immediates together.
    pub immediate_bits: usize,
    /// How many outputs share a field with an input.
    pub ties: usize,
}

/// What an instruction takes of a [`FreeSpace`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Footprint {
    /// The index in [`Machine::free_spaces`].
    pub space: usize,
    /// The part of that space, up to 1.
    pub share: f64,
    pub bytes: u32,
    pub fetch_cycles: u32,
}

/// An instruction that has no encoding yet.
pub(super) struct Request<'a> {
    pub operands: &'a mut Operands,
    /// Whether outputs may be tied to inputs to make it fit.
    pub may_tie: bool,
}

impl Operands {
    fn shape(&self) -> Shape {
        let immediate_bits = self.immediates.iter().map(|field| usize::from(field.bits)).sum();
        Shape { inputs: self.inputs, outputs: self.outputs, immediate_bits, ties: self.ties.len() }
    }

    /// The last output and the last input that are not tied.
    fn next_tie(&self) -> Option<(u8, u8)> {
        let output = (0..self.outputs as u8).rfind(|&output| self.ties.iter().all(|tie| tie.0 != output))?;
        Some((output, (0..self.inputs as u8).rfind(|&input| self.ties.iter().all(|tie| tie.1 != input))?))
    }
}

impl FreeSpace {
    /// The part of it that `taken` leaves.
    fn share_left(&self, taken: impl Iterator<Item = Pattern> + Clone) -> f64 {
        let used = |&free: &Pattern| -> f64 {
            let inside = taken.clone().filter(|pattern| pattern.overlaps(free));
            inside.map(|pattern| 0.5f64.powi((pattern.mask & !free.mask).count_ones() as i32)).sum()
        };
        (1.0 - self.patterns.iter().map(used).sum::<f64>() / self.patterns.len() as f64).max(0.0)
    }
}

impl Machine {
    /// The bits that a register's number needs.
    pub fn register_bits(&self) -> u8 {
        self.registers.len().next_power_of_two().ilog2() as u8
    }

    /// What `shape` takes of each free space that can hold it, shortest word first.
    pub fn footprints(&self, shape: Shape) -> impl Iterator<Item = Footprint> + '_ {
        let needed = self.operand_bits(shape);
        self.free_spaces.iter().enumerate().filter_map(move |(index, space)| {
            let spare = space.positions.len().checked_sub(needed)?;
            let share = 0.5f64.powi(spare as i32) / space.patterns.len() as f64;
            Some(Footprint { space: index, share, bytes: space.bytes, fetch_cycles: space.fetch_cycles })
        })
    }

    /// The part of the free space of this index that its instructions have left.
    pub fn free_share(&self, space: usize) -> f64 {
        self.free_spaces[space].share_left(self.instructions.values().map(|instruction| instruction.encoding.fixed))
    }

    fn operand_bits(&self, shape: Shape) -> usize {
        let width = usize::from(self.register_bits());
        let registers = (shape.inputs + shape.outputs).saturating_sub(shape.ties);
        let shortest = self.free_spaces.first().map_or(0, |space| space.positions.len());
        let reserved = if RESERVED_REGISTER_FIELDS * width < shortest { RESERVED_REGISTER_FIELDS * width } else { 0 };
        (registers * width + shape.immediate_bits).max(reserved)
    }

    /// An encoding for each request that overlaps none of `taken`, or nothing if there is no room for it.
    pub(super) fn allocate(&self, requests: &mut [Request], mut taken: Vec<Pattern>) -> Vec<Option<Encoding>> {
        let mut encodings = vec![None; requests.len()];
        for space in &self.free_spaces {
            let waiting = (0..requests.len()).filter(|&index| encodings[index].is_none()).collect();
            for (index, operands) in self.admit(space, requests, waiting, &taken) {
                if let Some(encoding) = self.place(space, &operands, &taken) {
                    taken.push(encoding.fixed);
                    (encodings[index], *requests[index].operands) = (Some(encoding), operands);
                }
            }
        }
        encodings
    }

    /// Ties the operands of the largest requests, or else leaves them out, until the rest fit. Largest first.
    fn admit(
        &self,
        space: &FreeSpace,
        requests: &[Request],
        waiting: Vec<usize>,
        taken: &[Pattern],
    ) -> Vec<(usize, Operands)> {
        let room = space.share_left(taken.iter().copied()) * space.patterns.len() as f64;
        let size = |operands: &Operands| self.operand_bits(operands.shape());
        let share = |operands: &Operands| 2f64.powi(size(operands) as i32 - space.positions.len() as i32);
        let mut admitted: Vec<_> = waiting.into_iter().map(|index| (index, requests[index].operands.clone())).collect();
        loop {
            admitted.sort_by_key(|(index, operands)| (std::cmp::Reverse(size(operands)), *index));
            let Some(largest) = admitted.first().map(|(_, operands)| size(operands)) else { return admitted };
            if largest <= space.positions.len()
                && admitted.iter().map(|(_, operands)| share(operands)).sum::<f64>() <= room
            {
                return admitted;
            }
            let equals =
                &mut admitted.iter_mut().take_while(|(_, operands)| size(operands) == largest).collect::<Vec<_>>();
            let last = equals.len() - 1;
            let tied = equals
                .iter_mut()
                .rev()
                .filter(|(index, _)| requests[*index].may_tie)
                .any(|(_, operands)| operands.next_tie().inspect(|&tie| operands.ties.push(tie)).is_some());
            if !tied {
                admitted.remove(last);
            }
        }
    }

    fn place(&self, space: &FreeSpace, operands: &Operands, taken: &[Pattern]) -> Option<Encoding> {
        let (open, code) = space.positions.split_at(self.operand_bits(operands.shape()));
        let mut fixed = space.patterns.iter().find_map(|&pattern| first_free(pattern, code, taken))?;

        // The first register field is the output's and the next are the inputs', if the operand bits reach that far.
        let mut slots: Vec<Option<&[u8]>> = open.chunks_exact(self.register_bits().into()).map(Some).collect();
        let (registers, immediates): (Vec<Role>, _) =
            operands.encoded().partition(|role| !matches!(role, Role::Immediate(_)));
        let usual = |&role: &Role| match role {
            Role::Output(0) => slots.first_mut()?.take(),
            Role::Input(index) => slots.get_mut(usize::from(index) + 1)?.take(),
            _ => None,
        };
        let usual: Vec<Option<&[u8]>> = registers.iter().map(usual).collect();
        let mut spare = slots.into_iter().flatten();
        let mut fields = Vec::new();
        for (role, slot) in registers.into_iter().zip(usual) {
            fields.push((role, Field(slot.or_else(|| spare.next())?.to_vec())));
        }
        let mut rest: Vec<u8> =
            open.iter().copied().filter(|bit| fields.iter().all(|(_, field)| !field.0.contains(bit))).collect();
        rest.sort_unstable();
        for (role, kind) in immediates.into_iter().zip(&operands.immediates) {
            fields.push((role, Field(rest.drain(..usize::from(kind.bits)).collect())));
        }
        fixed = rest.into_iter().fold(fixed, |fixed, position| fixed.with(position, false));
        Some(
            Encoding { bytes: space.bytes, fixed, stop: space.stop, ..Encoding::default() }
                .with_fields(operands, &fields),
        )
    }
}

/// The first way to fix the bits `code` of `pattern`, last one first, that overlaps none of `taken`.
fn first_free(pattern: Pattern, code: &[u8], taken: &[Pattern]) -> Option<Pattern> {
    let near: Vec<Pattern> = taken.iter().copied().filter(|other| other.overlaps(pattern)).collect();
    let undecided = code.iter().fold(0u128, |mask, &position| mask | 1 << position);
    if near.iter().any(|other| other.mask & undecided == 0) {
        return None;
    }
    let Some((&position, rest)) = code.split_last() else { return Some(pattern) };
    let choices = if near.iter().any(|other| other.mask >> position & 1 == 1) { &[false, true][..] } else { &[false] };
    choices.iter().find_map(|&bit| first_free(pattern.with(position, bit), rest, &near))
}
