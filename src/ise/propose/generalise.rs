//! Turns a class into proposals: its constants are wired in, or those that vary become immediates or registers.

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::view::View;
use super::{Class, MIN_GAIN};
use crate::hardware::Port;
use crate::ir::{Args, Builder, Formula, Graph, NodeId, Op};
use crate::ise::design::{Design, field_for, is_product};
use crate::ise::dfg::Operand;
use crate::ise::limits::Space;
use crate::ise::worth::Tally;
use crate::machine::ImmediateField;

/// The most bits of one immediate, and of all of an instruction's.
const MAX_FIELD_BITS: u8 = 12;
const MAX_IMMEDIATE_BITS: u32 = 17;
const MAX_IMMEDIATES: usize = 3;
/// The most proposals kept for each way of freeing a class's constants.
const MAX_GROUPS: usize = 12;
/// Rough areas in gates: of a shifter whose amount is an immediate, and of any other use of one.
const SHIFTER_AREA: f32 = 250.0;
const IMMEDIATE_AREA: f32 = 40.0;

/// What stands for one of a shape's constants.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Binding {
    Wired(u32),
    Immediate(u8),
    /// An input after the shape's own.
    Register(u8),
}

/// An instruction that some occurrences of a class could use.
pub(in crate::ise) struct Proposal {
    pub class: usize,
    /// Places in the class's list.
    pub occurrences: Vec<u32>,
    /// The estimate of its gain as the only instruction.
    pub base_gain: f64,
    /// The sum of its operations' areas, which knows nothing of narrow values.
    pub rough_area: f64,
    pub multiplies: bool,
    bindings: Vec<Binding>,
    immediates: Vec<ImmediateField>,
}

/// A constant of a shape, by what uses it.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It is added to the address of an access.
    Offset,
    ShiftAmount,
    Other,
}

pub(super) fn proposals(index: usize, class: &Class, view: &View, space: &Space, tally: &mut Tally) -> Vec<Proposal> {
    let purposes = class.shape.constants().map(|point| purpose(class, view, point)).collect_vec();
    let constants = |occurrence: u32| class.constants.get(occurrence as usize);
    let all = 0..class.occurrences.len() as u32;
    let varies = |&place: &usize| !all.clone().map(|occurrence| constants(occurrence)[place]).all_equal();
    let (offsets, others): (Vec<usize>, Vec<usize>) =
        (0..purposes.len()).partition(|&place| purposes[place] == Purpose::Offset);
    let varying = others.into_iter().filter(varies).collect_vec();
    let amounts = varying.iter().copied().filter(|&place| purposes[place] == Purpose::ShiftAmount).collect_vec();
    let values = varying.iter().copied().filter(|place| !amounts.contains(place)).collect_vec();
    let singles = varying.iter().take(6).map(|&place| vec![place]);
    let freeings = [Vec::new(), amounts, values, varying.clone()].into_iter().chain(singles).unique();
    let area: f32 = members(class).map(|(_, vertex)| view.areas[vertex]).sum();
    let multiplies = members(class).any(|(_, vertex)| is_product(view.ops[vertex]));
    let mut found: Vec<Proposal> = Vec::new();
    for free in freeings.map(|free| [free, offsets.clone()].concat()) {
        let mut groups: IndexMap<Vec<u32>, Vec<u32>, FxBuildHasher> = IndexMap::default();
        for occurrence in all.clone() {
            let wired = constants(occurrence).iter().enumerate().filter(|(place, _)| !free.contains(place));
            groups.entry(wired.map(|(_, &value)| value).collect()).or_default().push(occurrence);
        }
        let weigh = |occurrences: Vec<u32>| {
            (tally.gain(&class.occurrences, occurrences.iter().map(|&index| index as usize), 1.0), occurrences)
        };
        let weighed = groups.into_values().map(weigh).filter(|(gain, _)| *gain >= MIN_GAIN);
        for (base_gain, occurrences) in weighed.sorted_by(|a, b| b.0.total_cmp(&a.0)).take(MAX_GROUPS) {
            let Some((bindings, immediates)) = bind(class, &occurrences, &purposes, space) else { continue };
            let extra = bindings.iter().zip(&purposes).map(|bound| match bound {
                (Binding::Wired(_), _) => 0.0,
                (_, Purpose::ShiftAmount) => SHIFTER_AREA,
                _ => IMMEDIATE_AREA,
            });
            let rough_area = f64::from(area + extra.sum::<f32>());
            if !found.iter().any(|other| other.bindings == bindings && other.immediates == immediates) {
                found.push(Proposal {
                    class: index,
                    occurrences,
                    base_gain,
                    rough_area,
                    multiplies,
                    bindings,
                    immediates,
                });
            }
        }
    }
    found
}

/// The points of the class's shape that are operations, each with its vertex.
fn members(class: &Class) -> impl Iterator<Item = (usize, usize)> + '_ {
    class.shape.origins().iter().enumerate().filter_map(|(point, origin)| match *origin {
        Operand::Vertex(vertex) if !class.shape.operands(point).is_empty() => Some((point, vertex as usize)),
        _ => None,
    })
}

fn purpose(class: &Class, view: &View, constant: usize) -> Purpose {
    let user = |of: usize, place: usize| {
        let mut users =
            members(class).filter(move |&(point, _)| class.shape.operands(point).get(place) == Some(&(of as u32)));
        users.next().map(|(point, vertex)| (point, view.ops[vertex]))
    };
    match user(constant, 1) {
        Some((sum, Op::Add)) if user(sum, 0).is_some_and(|(_, op)| op.access_width().is_some()) => Purpose::Offset,
        Some((_, Op::Shl | Op::ShrU | Op::ShrS | Op::Rotr)) => Purpose::ShiftAmount,
        _ => Purpose::Other,
    }
}

/// The least general instruction that serves all of `occurrences`, if it has a fair chance of an encoding.
fn bind(
    class: &Class,
    occurrences: &[u32],
    purposes: &[Purpose],
    space: &Space,
) -> Option<(Vec<Binding>, Vec<ImmediateField>)> {
    let column =
        |place: usize| occurrences.iter().map(move |&occurrence| class.constants.get(occurrence as usize)[place]);
    let (mut bindings, mut immediates, mut registers) = (Vec::new(), Vec::new(), 0);
    for (place, &purpose) in purposes.iter().enumerate() {
        let field = field_for(column(place));
        // A CFU sees none of the bits that an immediate could lie in.
        let is_narrow = field.bits <= MAX_FIELD_BITS && space.port != Some(Port::Cfu);
        let equal = (0..place).find(|&earlier| purposes[earlier] == purpose && column(earlier).eq(column(place)));
        bindings.push(match (column(place).all_equal_value(), equal) {
            (_, Some(earlier)) => bindings[earlier],
            (Ok(value), _) if purpose != Purpose::Offset || !is_narrow => Binding::Wired(value),
            _ if is_narrow => {
                immediates.push(field);
                Binding::Immediate(immediates.len() as u8 - 1)
            }
            _ => {
                registers += 1;
                Binding::Register(registers - 1)
            }
        });
        let bits: u32 = immediates.iter().map(|field| u32::from(field.bits)).sum();
        let inputs = class.shape.inputs().count() + usize::from(registers);
        if bits > MAX_IMMEDIATE_BITS || immediates.len() > MAX_IMMEDIATES || inputs > space.ports.inputs {
            return None;
        }
    }
    Some((bindings, immediates))
}

impl Proposal {
    pub(super) fn design(&self, class: &Class, view: &View) -> Design {
        let shape = &class.shape;
        let mut graph = Graph::default();
        let mut builder = Builder::new(&mut graph);
        let mut nodes = vec![NodeId::new(0); shape.origins().len()];
        for (index, point) in (0..).zip(shape.inputs()) {
            nodes[point] = builder.op(Op::Input(index), &[]);
        }
        for (point, &binding) in shape.constants().zip(&self.bindings) {
            let leaf = match binding {
                Binding::Wired(value) => Op::Const(value),
                Binding::Immediate(index) => Op::Immediate(index),
                Binding::Register(index) => Op::Input(shape.inputs().count() as u8 + index),
            };
            nodes[point] = builder.op(leaf, &[]);
        }
        let mut effects = Vec::new();
        for (point, vertex) in members(class) {
            let args: Args = shape.operands(point).iter().map(|&operand| nodes[operand as usize]).collect();
            nodes[point] = builder.op(view.ops[vertex], &args);
            effects.extend(view.ops[vertex].has_effect().then_some(nodes[point]));
        }
        let outputs = shape.outputs().map(|point| nodes[point]).collect_vec();
        Design { does: Formula::new(&graph, &outputs, &effects), immediates: self.immediates.clone() }
    }
}
