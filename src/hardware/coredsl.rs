//! The custom instructions in CoreDSL 2, which Seal5 and ETISS read.

use itertools::Itertools;

use super::extension::{Custom, Extension};
use super::statements::{Dialect, Statements, statements};
use crate::error::Result;
use crate::ir::{Op, Width};
use crate::machine::Role;

struct CoreDsl<'a>(&'a Custom<'a>);

impl CoreDsl<'_> {
    /// The field that holds an operand: a tied input is in its output's.
    fn field(&self, role: Role) -> Role {
        self.0.ties.iter().find(|tie| role == Role::Input(tie.1)).map_or(role, |tie| Role::Output(tie.0))
    }

    /// The operands that have a field of their own.
    fn fields(&self) -> impl Iterator<Item = Role> {
        let encoding = &self.0.encoding;
        let roles = |count: usize, role: fn(u8) -> Role| (0..count as u8).map(role);
        let registers = roles(encoding.outputs.len(), Role::Output).chain(roles(encoding.inputs.len(), Role::Input));
        registers.chain(roles(encoding.immediates.len(), Role::Immediate)).filter(|&role| self.field(role) == role)
    }

    /// The word, highest bit first.
    fn encoding(&self) -> String {
        let encoding = &self.0.encoding;
        let owner = |bit: u8| {
            self.fields().find_map(|role| Some((role, encoding.field(role).0.iter().position(|&at| at == bit)?)))
        };
        let bits = (0..8 * self.0.bytes).rev().map(|bit| (bit as u8, owner(bit as u8)));
        let runs = bits.chunk_by(|&(bit, owner)| owner.map(|(role, index)| (role, i32::from(bit) - index as i32)));
        let piece = |run: Vec<(u8, Option<(Role, usize)>)>| match run[0].1 {
            Some((role, high)) => format!("{role}[{high}:{}]", high + 1 - run.len()),
            None => format!("{}'b{}", run.len(), run.iter().map(|(bit, _)| encoding.fixed.bits >> bit & 1).join("")),
        };
        runs.into_iter().map(|(_, run)| piece(run.collect())).join(" :: ")
    }
}

impl Dialect for CoreDsl<'_> {
    fn integer(&self, bits: u32, signed: bool) -> String {
        format!("{}signed<{bits}>", if signed { "" } else { "un" })
    }

    fn operand(&self, role: Role) -> String {
        let Role::Immediate(index) = role else { return format!("X[{}]", self.field(role)) };
        let field = self.0.immediates[usize::from(index)];
        format!(
            "({})({}){role} << {}",
            self.integer(32, field.signed),
            self.integer(field.bits.into(), field.signed),
            field.shift
        )
    }

    fn declare_table(&self, name: &str, length: usize, entries: &str) -> String {
        format!("const unsigned<32> {name}[{length}] = {entries};")
    }

    fn load(&self, _: Width, address: &str) -> String {
        format!("MEM[{address}]")
    }

    fn store(&self, width: Width, address: &str, value: &str) -> String {
        format!("MEM[{address}] = ({}){value};", self.integer(width.bits(), false))
    }

    fn float(&self, _: Op, _: &str, _: &str) -> Option<String> {
        None
    }
}

/// The text of `opsmith.core_desc`.
pub(super) fn description(extension: &Extension) -> Result<String> {
    extension.refuse("coredsl", |custom| {
        let op = statements(&custom.does, &CoreDsl(custom)).err()?;
        Some(format!("it holds `{}`, and CoreDSL has no floating-point operators", op.name()))
    })?;
    let instructions = extension
        .instructions
        .iter()
        .filter_map(instruction)
        .flat_map(|lines| lines.into_iter().chain([String::new()]));
    let indented = instructions.map(|line| format!("        {line}").trim_end().to_owned()).join("\n");
    Ok(include_str!("templates/opsmith.core_desc")
        .replace("@BODY@", indented.trim_end())
        .replace("@MACHINE@", &extension.title()))
}

fn instruction(custom: &Custom) -> Option<Vec<String>> {
    let dialect = CoreDsl(custom);
    let Statements { lines, outputs } = statements(&custom.does, &dialect).ok()?;
    let writes =
        outputs.iter().zip(0..).map(|(value, index)| format!("if ({0} != 0) X[{0}] = {value};", Role::Output(index)));
    let operand =
        |role| if let Role::Immediate(_) = role { format!("{{{role}}}") } else { format!("{{name({role})}}") };
    let head = [
        format!("// {}", custom.meaning()),
        format!("OPSMITH_{} {{", custom.identifier.to_uppercase()),
        format!("    encoding: {};", dialect.encoding()),
        format!("    assembly: {{\"{}\", \"{}\"}};", custom.name, dialect.fields().map(operand).join(", ")),
        "    behavior: {".to_owned(),
    ];
    let behaviour = lines.into_iter().chain(writes).map(|line| format!("        {line}"));
    Some(head.into_iter().chain(behaviour).chain(["    }".to_owned(), "}".to_owned()]).collect())
}
