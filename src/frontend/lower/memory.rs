//! Lowers addresses, stack objects, loads and stores. An access is split into pieces as wide as its alignment allows.

use smallvec::smallvec;

use super::Lowering;
use super::value::Value;
use super::words::Words;
use crate::error::{Error, Result};
use crate::frontend::llvm::Type;
use crate::frontend::llvm::syntax::Extension::{Sign, Zero};
use crate::frontend::llvm::syntax::Notes;
use crate::ir::Op::*;
use crate::ir::{Access, KnownBits, NodeId, Slot, Width};

/// The alignment of the stack, and of what [`Allocate`] gives.
const STACK_ALIGN: u32 = 16;
/// Offsets below this are added last, where an access can absorb them.
const SMALL_OFFSET: u32 = 2048;
/// A copy or a fill of more pieces than this is a call.
const MAX_INLINE_PIECES: usize = 16;
/// How many pieces of a copy are loaded before they are stored.
const COPY_GROUP: usize = 8;

/// An address, and what the source says of accesses to it.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: NodeId,
    pub access: Access,
}

impl Place {
    pub fn new(address: NodeId, align: u32, volatile: bool) -> Self {
        Self { address, access: Access { volatile, align_log2: align.ilog2() as u8, ..Access::default() } }
    }

    fn align_log2(self, offset: u32) -> u8 {
        self.access.align_log2.min(offset.trailing_zeros() as u8)
    }

    /// The offset and the width of each access that `bytes` bytes take.
    fn pieces(self, bytes: u32) -> impl Iterator<Item = (u32, Width)> {
        let piece = move |offset: u32| {
            let fits = |width: &Width| offset + width.bytes() <= bytes && *width as u8 <= self.align_log2(offset);
            Width::ALL.into_iter().rfind(fits).map(|width| (offset, width))
        };
        std::iter::successors(piece(0), move |&(offset, width)| piece(offset + width.bytes()))
    }
}

impl Lowering<'_, '_> {
    /// `getelementptr`: the base, then the scaled indices, then a constant.
    pub(super) fn address(&mut self, mut ty: Type, base: NodeId, indices: &[Value]) -> Result<NodeId> {
        let (base, mut offset) = self.builder.graph.base_and_offset(base);
        let mut terms = Vec::new();
        for (position, index) in indices.iter().enumerate() {
            let index = index.low_word(&mut self.builder, Sign);
            let constant = self.builder.graph.as_constant(index);
            if let Some(element) = if position == 0 { Some(&ty) } else { ty.element() }.cloned() {
                let (variable, addend) = match constant {
                    Some(constant) => (self.builder.constant(0), constant),
                    None => self.builder.graph.base_and_offset(index),
                };
                offset = offset.wrapping_add(addend.wrapping_mul(element.size()));
                terms.push(self.builder.with_constant(Mul, variable, element.size()));
                ty = element;
            } else {
                let member = constant.and_then(|index| ty.member(index));
                let member = member.ok_or_else(|| Error::input("an address names a field that its type lacks"))?;
                (ty, offset) = (member.ty, offset.wrapping_add(member.offset));
            }
        }
        let (first, last) = if (offset as i32).unsigned_abs() < SMALL_OFFSET { (0, offset) } else { (offset, 0) };
        let start = self.builder.with_constant(Add, base, first);
        let indexed = terms.into_iter().fold(start, |sum, term| self.builder.binary(Add, sum, term));
        let address = self.builder.with_constant(Add, indexed, last);
        Ok(if self.builder.graph.as_constant(base).is_some() { self.pointer_from(address) } else { address })
    }

    /// A pointer made from an integer. Alias analysis takes an address to stay in the object that it is computed
    /// from, which integer arithmetic does not promise, so the arithmetic is hidden.
    pub(super) fn pointer_from(&mut self, integer: NodeId) -> NodeId {
        match self.builder.graph[integer].op {
            Const(_) | Symbol(_) | Slot(_) | SystemCall | Opaque => integer,
            _ => self.builder.op(Opaque, &[integer]),
        }
    }

    /// The address of a new stack object that lives as long as the call.
    pub(super) fn slot(&mut self, bytes: u32, align: u32) -> NodeId {
        // Whole words can then be copied into it.
        let align = if bytes >= 4 { align.max(4) } else { align };
        let slack = align.saturating_sub(STACK_ALIGN);
        let slot = self.slots.push(Slot { bytes: bytes.saturating_add(slack), align: align - slack });
        let address = self.builder.graph.leaf(Slot(slot));
        self.builder.graph[address].bits = KnownBits::aligned(align - slack);
        self.aligned_up(address, align)
    }

    /// Space on the stack that lives until the stack is restored.
    pub(super) fn allocate(&mut self, bytes: NodeId, align: u32) -> NodeId {
        let bytes = self.builder.with_constant(Add, bytes, align.saturating_sub(STACK_ALIGN));
        let address = self.builder.op(Allocate, &[bytes]);
        self.aligned_up(address, align)
    }

    fn aligned_up(&mut self, address: NodeId, align: u32) -> NodeId {
        if align <= STACK_ALIGN {
            return address;
        }
        let past = self.builder.with_constant(Add, address, align - STACK_ALIGN);
        self.builder.with_constant(And, past, align.wrapping_neg())
    }

    /// `place` moved by `offset`, with the alignment that the address's known bits add.
    fn moved(&mut self, place: Place, offset: u32) -> Place {
        let address = self.builder.with_constant(Add, place.address, offset);
        let known = self.builder.graph[address].bits.zeros.trailing_ones().min(2) as u8;
        Place { address, access: Access { align_log2: place.align_log2(offset).max(known), ..place.access } }
    }

    fn load_piece(&mut self, place: Place, (offset, width): (u32, Width), signed: bool) -> NodeId {
        let Place { address, access } = self.moved(place, offset);
        let access = Access { site: Some(self.references.new_site()), ..access };
        self.builder.access(Load { width, signed: signed && width != Width::Word }, &[address], access)
    }

    fn store_piece(&mut self, place: Place, (offset, width): (u32, Width), value: NodeId) {
        let Place { address, access } = self.moved(place, offset);
        let access = Access { site: Some(self.references.new_site()), ..access };
        self.builder.access(Store(width), &[address, value], access);
    }

    pub(super) fn load(&mut self, ty: &Type, place: Place) -> Value {
        let mut words = Words::new();
        for (scalar, start) in ty.scalars() {
            let (place, bytes) = (self.moved(place, start), scalar.bits().div_ceil(8));
            for (offset, width) in place.pieces(bytes) {
                let signed = self.demand == Some(Sign) && offset + width.bytes() == bytes;
                let piece = self.load_piece(place, (offset, width), signed);
                let shifted = self.builder.with_constant(Shl, piece, 8 * (offset % 4));
                match words.last_mut().filter(|_| offset % 4 != 0) {
                    Some(word) => *word = self.builder.binary(Or, *word, shifted),
                    None => words.push(shifted),
                }
            }
            if let (Type::Pointer, ..2, Some(word)) = (scalar, place.access.align_log2, words.last_mut()) {
                *word = self.pointer_from(*word);
            }
        }
        Value::new(words, ty.bits())
    }

    pub(super) fn store(&mut self, ty: &Type, value: &Value, place: Place) {
        let mut rest = &value.words[..];
        for (scalar, start) in ty.scalars() {
            let (own, bits) = (rest.split_off(..scalar.words() as usize).unwrap_or_default(), scalar.bits());
            let words = Value::new(own.into(), bits).extended_if(&mut self.builder, (bits % 8 != 0).then_some(Zero));
            let place = self.moved(place, start);
            for (offset, width) in place.pieces(bits.div_ceil(8)) {
                let piece = self.builder.with_constant(ShrU, words[offset as usize / 4], 8 * (offset % 4));
                self.store_piece(place, (offset, width), piece);
            }
        }
    }

    pub(super) fn load_words(&mut self, address: NodeId, count: u32) -> Words {
        self.load(&Type::Integer(32 * count), Place::new(address, 4, false)).words
    }

    pub(super) fn store_words(&mut self, address: NodeId, words: &[NodeId]) {
        let bits = 32 * words.len() as u32;
        self.store(&Type::Integer(bits), &Value::new(words.into(), bits), Place::new(address, 4, false));
    }

    /// Records on a loaded word the range that the source promises, as that of a `bool`.
    pub(super) fn promise_range(&mut self, value: &Value, notes: &Notes) {
        if let (&[word], Some(range), true) = (&value.words[..], notes.range, notes.always_defined)
            && matches!(self.builder.graph[word].op, Load { .. })
            && let [low, end] = self.unit.tuple(range).numbers[..]
            && (0..end).contains(&low)
        {
            self.builder.graph[word].bits = KnownBits::at_most((end - 1) as u32);
        }
    }

    /// The pieces of `length` bytes at `place`, if they are few enough to spell out.
    fn few_pieces(&self, place: Place, length: NodeId, limit: usize) -> Option<Vec<(u32, Width)>> {
        let pieces: Vec<_> = place.pieces(self.builder.graph.as_constant(length)?).take(limit + 1).collect();
        (pieces.len() <= limit).then_some(pieces)
    }

    pub(super) fn copy(&mut self, to: Place, from: Place, length: NodeId, may_overlap: bool) {
        let (to, from) = (self.moved(to, 0), self.moved(from, 0));
        let narrower = if to.access.align_log2 < from.access.align_log2 { to } else { from };
        let Some(pieces) = self.few_pieces(narrower, length, if may_overlap { COPY_GROUP } else { MAX_INLINE_PIECES })
        else {
            self.routine(if may_overlap { "memmove" } else { "memcpy" }, &[to.address, from.address, length], 0);
            return;
        };
        for group in pieces.chunks(COPY_GROUP) {
            let values: Words = group.iter().map(|&piece| self.load_piece(from, piece, false)).collect();
            group.iter().zip(values).for_each(|(&piece, value)| self.store_piece(to, piece, value));
        }
    }

    pub(super) fn fill(&mut self, to: Place, byte: &Value, length: NodeId) {
        let to = self.moved(to, 0);
        let Some(pieces) = self.few_pieces(to, length, MAX_INLINE_PIECES) else {
            self.routine("memset", &[to.address, byte.words[0], length], 0);
            return;
        };
        let byte = byte.low_word(&mut self.builder, Zero);
        let is_bytewise = to.access.align_log2 == 0;
        let pattern = self.builder.with_constant(Mul, byte, if is_bytewise { 1 } else { 0x0101_0101 });
        pieces.into_iter().for_each(|piece| self.store_piece(to, piece, pattern));
    }

    /// `atomicrmw`, which is a plain load and store, as a program has one thread.
    pub(super) fn modify(&mut self, kind: &str, ty: &Type, place: Place, operand: &Value) -> Result<Value> {
        let old = self.load(ty, place);
        let new = match kind {
            "xchg" => operand.clone(),
            "add" => self.plain(Add, &old, operand),
            "sub" => self.plain(Sub, &old, operand),
            "and" => self.plain(And, &old, operand),
            "or" => self.plain(Or, &old, operand),
            "xor" => self.plain(Xor, &old, operand),
            "nand" => {
                let ones = Value::new(smallvec![self.builder.constant(u32::MAX); old.words.len()], old.bits);
                let both = self.plain(And, &old, operand);
                self.plain(Xor, &both, &ones)
            }
            "min" => self.extreme(MinS, &old, operand),
            "max" => self.extreme(MaxS, &old, operand),
            "umin" => self.extreme(MinU, &old, operand),
            "umax" => self.extreme(MaxU, &old, operand),
            "fadd" => self.float(FAdd, &old, operand)?,
            "fsub" => self.float(FSub, &old, operand)?,
            _ => return Err(Error::unsupported(format!("the atomic operation `{kind}` is not supported"))),
        };
        self.store(ty, &new, place);
        Ok(old)
    }

    pub(super) fn compare_exchange(&mut self, ty: &Type, place: Place, expected: &Value, new: &Value) -> Words {
        let mut old = self.load(ty, place);
        let matched = self.compare(Eq, &old, expected);
        let stored = self.select(matched, new, &old);
        self.store(ty, &stored, place);
        old.words.push(matched);
        old.words
    }
}
