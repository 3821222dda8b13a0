//! A formula as statements, in C or in CoreDSL, whose expressions are C's with other names for the types.

use cranelift_entity::EntityRef;
use itertools::Itertools;

use crate::ir::{Formula, NodeId, Op, State, Table, Width};
use crate::machine::Role;

/// What differs between the languages.
pub(super) trait Dialect {
    fn integer(&self, bits: u32, signed: bool) -> String;
    /// The value of an input or an immediate.
    fn operand(&self, role: Role) -> String;
    fn declare_table(&self, name: &str, length: usize, entries: &str) -> String;
    fn load(&self, width: Width, address: &str) -> String;
    fn store(&self, width: Width, address: &str, value: &str) -> String;
    /// A float operation on words, if the language has floats.
    fn float(&self, op: Op, a: &str, b: &str) -> Option<String>;
}

pub(super) struct Statements {
    pub lines: Vec<String>,
    /// An expression for each output.
    pub outputs: Vec<String>,
}

/// One variable for each operation, then the stores. Fails with an operation that the language lacks.
pub(super) fn statements(does: &Formula, dialect: &dyn Dialect) -> Result<Statements, Op> {
    let word = dialect.integer(32, false);
    let name = |id: NodeId| match does.graph[id].op {
        Op::Const(value) => format!("({word})0x{value:x}"),
        _ => format!("t{}", id.index()),
    };
    let (mut lines, mut stores, mut tables) = (Vec::new(), Vec::new(), Vec::new());
    for (id, node) in does.graph.iter() {
        let [a, b, c] = [0, 1, 2].map(|index| node.args.get(index).map_or_else(String::new, |&arg| name(arg)));
        let own = name(id);
        let mut define = |value: String| lines.push(format!("{word} {own} = ({word})({value});"));
        match node.op {
            Op::Const(_) => {}
            Op::Input(index) => define(dialect.operand(Role::Input(index))),
            Op::Immediate(index) => define(dialect.operand(Role::Immediate(index))),
            Op::Store(width) => stores.push(dialect.store(width, &a, &b)),
            Op::ReadState(state) => define(format!("{}[{a} & {}]", state_array(state), state.span() - 1)),
            Op::WriteState(state) => {
                let index = format!("{a} & {}", state.span() - 1);
                stores.push(format!("if (({index}) < {}) {}[{index}] = {b};", state.words, state_array(state)));
            }
            Op::Load { width, signed } => {
                define(format!(
                    "({})({}){}",
                    dialect.integer(32, signed),
                    dialect.integer(width.bits(), signed),
                    dialect.load(width, &a)
                ));
            }
            Op::Lookup(table) => {
                let number = tables.iter().position(|&known| known == table).unwrap_or_else(|| {
                    tables.push(table);
                    tables.len() - 1
                });
                define(format!("table{number}[{a} & {}]", table.index_mask()));
            }
            op @ (Op::Clz | Op::Ctz | Op::Popcount) => {
                define(if op == Op::Popcount { "0" } else { "32" }.to_owned());
                let (bit, count) = match op {
                    Op::Clz => ("i", "31 - i".to_owned()),
                    Op::Ctz => ("(31 - i)", "31 - i".to_owned()),
                    _ => ("i", format!("{own} + 1")),
                };
                lines.push(format!(
                    "for (int i = 0; i < 32; i += 1) {{ if ((({a} >> {bit}) & 1) != 0) {own} = ({word})({count}); }}"
                ));
            }
            op if op.is_float() => define(dialect.float(op, &a, &b).ok_or(op)?),
            op => {
                let constant = node.args.last().and_then(|&last| does.graph.as_constant(last));
                define(expression(op, [&a, &b, &c], constant, dialect).ok_or(op)?);
            }
        }
    }
    let declared = tables.iter().enumerate().map(|(number, &table)| declaration(number, table, dialect));
    let lines = declared.chain(lines).chain(stores).flat_map(|text| text.lines().map(str::to_owned).collect_vec());
    Ok(Statements { lines: lines.collect(), outputs: does.outputs.iter().map(|&output| name(output)).collect() })
}

/// The C array that stands for a private register or RAM.
pub(super) fn state_array(state: State) -> String {
    format!("opsmith__state{}", state.first)
}

fn declaration(number: usize, table: Table, dialect: &dyn Dialect) -> String {
    let entries = (0..=table.index_mask()).map(|index| format!("0x{:x}", table.get(index))).collect_vec();
    let rows = entries.chunks(8).map(|row| format!("    {}", row.join(", "))).join(",\n");
    dialect.declare_table(&format!("table{number}"), entries.len(), &format!("{{\n{rows}\n}}"))
}

/// `constant` is the last operand, if that is one.
fn expression(op: Op, [a, b, c]: [&str; 3], constant: Option<u32>, dialect: &dyn Dialect) -> Option<String> {
    use Op::*;
    let signed = matches!(op, MulHs | DivS | RemS | ShrS | LtS | GeS | MinS | MaxS | Abs);
    let [x, y] =
        [a, b].map(|value| if signed { format!("({}){value}", dialect.integer(32, true)) } else { value.to_owned() });
    let (word, long) = (dialect.integer(32, false), dialect.integer(64, signed));
    let infix = |symbol: &str| format!("{x} {symbol} {y}");
    let amount = constant.map_or(format!("({b} & 31)"), |amount| (amount & 31).to_string());
    let rest = constant.map_or(format!("((32 - {b}) & 31)"), |amount| (amount.wrapping_neg() & 31).to_string());
    // In 64 bits the most negative word can be divided by -1.
    let divided = |symbol: &str, by_zero: &str| format!("{b} == 0 ? {by_zero} : ({word})(({long}){x} {symbol} {y})");
    Some(match op {
        Add => infix("+"),
        Sub => infix("-"),
        Mul => infix("*"),
        MulHs | MulHu => format!("(({long}){x} * {y}) >> 32"),
        DivS | DivU => divided("/", "0xffffffff"),
        RemS | RemU => divided("%", a),
        And => infix("&"),
        Or => infix("|"),
        Xor => infix("^"),
        Shl => format!("{x} << {amount}"),
        ShrU | ShrS => format!("{x} >> {amount}"),
        Rotr => format!("({a} >> {amount}) | ({a} << {rest})"),
        Eq => infix("=="),
        Ne => infix("!="),
        LtS | LtU => infix("<"),
        GeS | GeU => infix(">="),
        MinS | MinU => format!("{x} < {y} ? {a} : {b}"),
        MaxS | MaxU => format!("{x} < {y} ? {b} : {a}"),
        Abs => format!("{x} < 0 ? ({word})(0 - {a}) : {a}"),
        Bswap => format!("({a} << 24) | (({a} & 0xff00) << 8) | (({a} >> 8) & 0xff00) | ({a} >> 24)"),
        Select => format!("{a} != 0 ? {b} : {c}"),
        _ => return None,
    })
}
