//! The data instructions that the compiler needs for its own ends, found in a description by what they do.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Part;
use super::mir::{Constant, Immediate, Inst};
use super::template::Template;
use super::variants::Variant;
use crate::error::{Error, Result};
use crate::ir::{NodeId, Op, Width};
use crate::machine::{ImmediateField, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `rd = a`
    Move,
    /// `rd = immediate`
    Immediate,
    /// `rd = a op b`
    Binary(Op),
    /// `rd = a op immediate`
    WithImmediate(Op),
    /// `rd = load32(a + immediate)`
    Load,
    /// `store32(a + immediate, b)`
    Store,
}

const NEEDED: [(Role, &str); 9] = [
    (Role::Binary(Op::Add), "rd = rs1 + rs2"),
    (Role::Binary(Op::Sub), "rd = rs1 - rs2"),
    (Role::Binary(Op::And), "rd = rs1 & rs2"),
    (Role::Binary(Op::Shl), "rd = rs1 << rs2"),
    (Role::WithImmediate(Op::Add), "rd = rs1 + imm"),
    (Role::Load, "rd = load32(rs1 + imm)"),
    (Role::Store, "store32(rs1 + imm, rs2)"),
    (Role::Move, "rd = rs1"),
    (Role::Immediate, "rd = imm"),
];

/// The error for a machine without an instruction that the compiler cannot do without.
pub fn lacking(machine: &Machine, what: &str) -> Error {
    Error::input(format!("machine `{}` has no instruction for {what}", machine.name))
        .remedy("add one to its description")
}

/// A machine's instructions by role, the fastest first.
pub struct Repertoire(FxHashMap<Role, Vec<Template>>);

impl Repertoire {
    pub fn new(machine: &Machine, variants: &[Variant]) -> Result<Self> {
        let mut roles: FxHashMap<Role, Vec<Template>> = FxHashMap::default();
        for variant in variants {
            let instruction = &machine.instructions[variant.instruction];
            let plain = !instruction.custom
                && instruction.predicates.is_empty()
                && instruction.ties.is_empty()
                && instruction.does.outputs.len() <= 1;
            let free = variant.inputs.iter().all(|input| input.unwrap_or(0) == 0);
            if let Some((role, leaves)) = role_of(variant).filter(|_| plain && free) {
                let template = Template::new(variant.instruction, instruction, &leaves, &variant.immediates);
                // Frames count on offsets that go both ways, byte by byte.
                let is_offset = matches!(role, Role::WithImmediate(Op::Add) | Role::Load | Role::Store);
                let fits = |field: &ImmediateField| {
                    !field.relative && (!is_offset || field.signed && field.shift == 0 && field.bits >= 8)
                };
                if template.fields.iter().all(fits) {
                    roles.entry(role).or_default().push(template);
                }
            }
        }
        for templates in roles.values_mut() {
            templates.sort_by_key(|template| {
                let instruction = &machine.instructions[template.instruction];
                (
                    instruction.issue_cycles,
                    instruction.latency,
                    !machine.units[instruction.unit].count,
                    instruction.immediates.is_empty(),
                )
            });
        }
        if let Some((_, does)) = NEEDED.iter().find(|(role, _)| !roles.contains_key(role)) {
            let offset = if does.contains("+ imm") { ", with a signed immediate of 8 bits or more" } else { "" };
            return Err(lacking(machine, &format!("`{does}`{offset}")));
        }
        let repertoire = Self(roles);
        match repertoire.upper(repertoire.offset_field()) {
            Some(_) => Ok(repertoire),
            None => Err(lacking(machine, "the upper bits of a constant, as in `rd = imm << 12`")),
        }
    }

    /// The instruction for a role that every machine has.
    pub fn get(&self, role: Role) -> &Template {
        &self.0[&role][0]
    }

    /// An instruction for `role` whose immediate can be `value`.
    pub fn fitting(&self, role: Role, value: u32) -> Option<&Template> {
        self.0.get(&role)?.iter().find(|template| template.field().fits(value))
    }

    /// The field of an added immediate.
    pub fn offset_field(&self) -> ImmediateField {
        self.get(Role::WithImmediate(Op::Add)).field()
    }

    /// The instruction that makes the bits of a word that `low` does not hold.
    pub fn upper(&self, low: ImmediateField) -> Option<&Template> {
        let completes =
            |field: ImmediateField| field.bits + field.shift >= 32 && field.shift <= low.bits && low.shift == 0;
        self.0[&Role::Immediate]
            .iter()
            .filter(|template| completes(template.field()))
            .min_by_key(|template| template.field().shift)
    }

    /// The instructions that put `constant` in `result`, and change nothing else.
    pub fn make<R: Copy>(&self, constant: Constant, zero: R, frame: R, result: R) -> SmallVec<[Inst<R>; 2]> {
        let add = self.get(Role::WithImmediate(Op::Add));
        let load = |template: &Template, value: Immediate| template.inst(zero, result, &[], &[value]);
        let upper = |low: ImmediateField, value: Immediate| self.upper(low).map(|template| load(template, value));
        let in_two = |high: Immediate, low: Immediate| {
            upper(add.field(), high).into_iter().chain([add.inst(zero, result, &[result], &[low])]).collect()
        };
        match constant {
            Constant::Number(value) => match self.fitting(Role::Immediate, value) {
                Some(template) => smallvec![load(template, Immediate::Number(value))],
                None => {
                    let low = add.field().truncate(value);
                    in_two(Immediate::Number(value.wrapping_sub(low)), Immediate::Number(low))
                }
            },
            Constant::Address(place) => {
                match self.0[&Role::Immediate].iter().find(|template| template.field().bits == 32) {
                    Some(template) => smallvec![load(template, Immediate::Address(place, 0, Part::Whole))],
                    None => in_two(
                        Immediate::Address(place, 0, Part::High(add.field())),
                        Immediate::Address(place, 0, Part::Low),
                    ),
                }
            }
            Constant::High(place, offset, low) => {
                upper(low, Immediate::Address(place, offset, Part::High(low))).into_iter().collect()
            }
            Constant::Frame(area) => smallvec![add.inst(zero, result, &[frame], &[Immediate::Frame(area, 0)])],
        }
    }

    /// How many instructions make `constant`.
    pub fn steps(&self, constant: Constant) -> u32 {
        self.make(constant, (), (), ()).len() as u32
    }
}

/// The role that a variant can play, with its operands in the role's order.
fn role_of(variant: &Variant) -> Option<(Role, Vec<Op>)> {
    let graph = &variant.does.graph;
    let root = match (&variant.does.outputs[..], &variant.does.effects[..]) {
        (&[root], []) | ([], &[root]) => root,
        _ => return None,
    };
    let operands = |node: NodeId| graph[node].args.iter().map(|&arg| graph[arg].op).collect::<Vec<_>>();
    let address = || {
        let sum = graph[root].args[0];
        Some(operands(sum))
            .filter(|parts| graph[sum].op == Op::Add && matches!(parts[..], [Op::Input(_), Op::Immediate(_)]))
    };
    match (graph[root].op, &operands(root)[..]) {
        (leaf @ Op::Input(_), _) => Some((Role::Move, vec![leaf])),
        (leaf @ Op::Immediate(_), _) => Some((Role::Immediate, vec![leaf])),
        (Op::LOAD_WORD, _) => Some((Role::Load, address()?)),
        (Op::Store(Width::Word), &[_, value @ Op::Input(_)]) => {
            Some((Role::Store, address().filter(|parts| parts[0] != value)?.into_iter().chain([value]).collect()))
        }
        (op, leaves @ [Op::Input(a), Op::Input(b)]) if a != b => Some((Role::Binary(op), leaves.to_vec())),
        (op, leaves @ [Op::Input(_), Op::Immediate(_)]) => Some((Role::WithImmediate(op), leaves.to_vec())),
        _ => None,
    }
}
