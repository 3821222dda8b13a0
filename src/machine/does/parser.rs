//! Reads a formula by precedence climbing, straight into canonical form.

use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::ir::{Builder, Formula, Graph, NodeId, Op, State, Table, Width};
use crate::machine::Role;

const MAX_TOKENS: usize = 50_000;
const MAX_NESTING: u32 = 200;

/// From the loosest to the tightest, as in C.
const PRECEDENCE: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// A formula, and the operands that its text names, even those that canonical form drops.
#[derive(Clone, Debug, PartialEq)]
pub struct Meaning {
    pub formula: Formula,
    pub inputs: usize,
    pub immediates: usize,
    /// An output that is read before it is written is one more input, in the same register.
    pub ties: Vec<(u8, u8)>,
}

/// Reads the `does` of an instruction, which may index `tables`.
///
/// ```
/// let meaning = opsmith::machine::parse_formula("t = rs1 + rs2; rd = t ^ rotr(t, 8)", &[]).unwrap();
/// assert_eq!(meaning.formula.evaluate(&[0x100, 0x200], &[])[0], 0x303);
/// ```
pub fn parse_formula(text: &str, tables: &[(String, Table)]) -> Result<Meaning> {
    parse_with_states(text, tables, &[])
}

pub fn parse_with_states(text: &str, tables: &[(String, Table)], states: &[(String, State)]) -> Result<Meaning> {
    let tokens = tokens(text)?;
    let highest = |index: fn(Role) -> Option<u8>| {
        tokens.iter().filter_map(|token| index(Role::named(token)?)).max().map_or(0, |index| usize::from(index) + 1)
    };
    let inputs = highest(|role| if let Role::Input(index) = role { Some(index) } else { None });
    let immediates = highest(|role| if let Role::Immediate(index) = role { Some(index) } else { None });
    let mut graph = Graph::default();
    let (locals, reads, outputs, effects, ties) = Default::default();
    let builder = Builder::new(&mut graph);
    let mut parser =
        Parser { tokens: &tokens, builder, tables, states, locals, reads, outputs, effects, ties, inputs, nesting: 0 };
    while !parser.tokens.is_empty() {
        if !parser.accept(";") {
            parser.statement()?;
        }
    }
    let Parser { outputs, effects, ties, inputs, .. } = parser;
    if inputs > Role::MAX.into() {
        let cause = format!("it has more than {} inputs, counting the outputs that it reads", Role::MAX);
        return Err(Error::unsupported(cause));
    }
    let written = |index: usize| {
        outputs.get(&(index as u8)).copied().ok_or_else(|| {
            Error::input(format!("`{}` is never written", Role::Output(index as u8)))
                .remedy("number the outputs rd, rd2, rd3 and so on")
        })
    };
    let count =
        outputs.keys().chain(ties.iter().map(|(output, _)| output)).max().map_or(0, |&index| usize::from(index) + 1);
    let outputs: Vec<NodeId> = (0..count).map(written).collect::<Result<_>>()?;
    if outputs.is_empty() && effects.is_empty() && !tokens.is_empty() {
        return Err(Error::input("it has no result").remedy("assign one to `rd`"));
    }
    Ok(Meaning { formula: Formula::new(&graph, &outputs, &effects), inputs, immediates, ties })
}

fn tokens(mut text: &str) -> Result<Vec<&str>> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        let in_word = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
        let length = match text.get(..2) {
            _ if in_word(first) => text.find(|letter| !in_word(letter)).unwrap_or(text.len()),
            Some("//") => {
                text = text.split_once('\n').map_or("", |(_, rest)| rest);
                continue;
            }
            Some("<<" | ">>" | "<=" | ">=" | "==" | "!=" | "&&" | "||") => 2,
            _ => first.len_utf8(),
        };
        if tokens.len() == MAX_TOKENS {
            return Err(Error::unsupported(format!("a formula has at most {MAX_TOKENS} words and signs")));
        }
        tokens.push(&text[..length]);
        text = &text[length..];
    }
}

/// The value that `name` has in every formula, if it has one.
pub fn built_in(name: &str) -> Option<Op> {
    [Op::Pc, Op::NextPc, Op::Nowhere].into_iter().find(|leaf| leaf.name() == name)
}

/// The operations that are written as calls.
fn functions() -> impl Iterator<Item = Op> {
    let memory = Width::ALL.into_iter().flat_map(|width| {
        [Op::Load { width, signed: false }, Op::Load { width, signed: width != Width::Word }, Op::Store(width)]
    });
    Op::ARITHMETIC.into_iter().map(|(op, _)| op).chain(memory).chain([
        Op::Jump,
        Op::Branch,
        Op::SystemCall,
        Op::Ahead,
        Op::Checked,
        Op::Streamed,
        Op::RestartStreams,
    ])
}

struct Parser<'a, 'g> {
    tokens: &'a [&'a str],
    builder: Builder<'g>,
    tables: &'a [(String, Table)],
    states: &'a [(String, State)],
    locals: FxHashMap<&'a str, NodeId>,
    /// What has been read of each state, by its index. A second read would need a second port.
    reads: FxHashMap<(State, NodeId), NodeId>,
    outputs: FxHashMap<u8, NodeId>,
    effects: Vec<NodeId>,
    ties: Vec<(u8, u8)>,
    inputs: usize,
    nesting: u32,
}

impl<'a> Parser<'a, '_> {
    fn accept(&mut self, token: &str) -> bool {
        let found = self.tokens.first() == Some(&token);
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = self.tokens.first().map_or("the end".to_owned(), |token| format!("`{token}`"));
        Error::input(format!("expected {wanted}, found {found}"))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn statement(&mut self) -> Result<()> {
        match *self.tokens {
            [name, ref rest @ ..] if let Some(state) = self.state(name) => {
                self.tokens = rest;
                let index = self.state_index(state)?;
                self.expect("=")?;
                let value = self.expression()?;
                self.effects.push(self.builder.op(Op::WriteState(state), &[index, value]));
            }
            [name, "=", ref rest @ ..]
                if name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') =>
            {
                self.tokens = rest;
                let value = self.expression()?;
                match Role::named(name) {
                    Some(Role::Output(index)) => self.outputs.insert(index, value),
                    None if built_in(name).is_none() => self.locals.insert(name, value),
                    _ => {
                        return Err(Error::input(format!("`{name}` cannot be written"))
                            .remedy("write to rd, rd2 or a new name"));
                    }
                };
            }
            [name, "(", ref rest @ ..] if functions().any(|op| op.has_effect() && op.name() == name) => {
                self.tokens = rest;
                let effect = self.call(name)?;
                self.effects.push(effect);
            }
            _ => return Err(self.unexpected("an assignment such as `rd = ...`, a store or a jump")),
        }
        if self.tokens.is_empty() { Ok(()) } else { self.expect(";") }
    }

    fn state(&self, name: &str) -> Option<State> {
        self.states.iter().find(|(known, _)| known == name).map(|&(_, state)| state)
    }

    /// What follows the name of `state`. A single register has no index.
    fn state_index(&mut self, state: State) -> Result<NodeId> {
        if state.words == 1 {
            return Ok(self.builder.constant(0));
        }
        self.expect("[")?;
        let index = self.expression()?;
        self.expect("]").map(|()| index)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<NodeId>) -> Result<NodeId> {
        if self.nesting == MAX_NESTING {
            return Err(
                Error::unsupported(format!("it nests more than {MAX_NESTING} deep")).remedy("name some of its parts")
            );
        }
        self.nesting += 1;
        let value = parse(self);
        self.nesting -= 1;
        value
    }

    fn expression(&mut self) -> Result<NodeId> {
        self.nested(|parser| {
            let condition = parser.binary(0)?;
            if !parser.accept("?") {
                return Ok(condition);
            }
            let chosen = parser.expression()?;
            parser.expect(":")?;
            let other = parser.expression()?;
            Ok(parser.builder.op(Op::Select, &[condition, chosen, other]))
        })
    }

    /// A chain of the operators of `PRECEDENCE[loosest..]`.
    fn binary(&mut self, loosest: usize) -> Result<NodeId> {
        let mut left = self.unary()?;
        while let Some((&sign, rest)) = self.tokens.split_first()
            && let Some(level) = (loosest..PRECEDENCE.len()).find(|&level| PRECEDENCE[level].contains(&sign))
        {
            self.tokens = rest;
            let right = self.binary(level + 1)?;
            left = self.apply(sign, left, right);
        }
        Ok(left)
    }

    fn apply(&mut self, sign: &str, a: NodeId, b: NodeId) -> NodeId {
        match sign {
            ">" => self.builder.binary(Op::LtU, b, a),
            "<=" => self.builder.binary(Op::GeU, b, a),
            "&&" | "||" => {
                let [a, b] = [a, b].map(|side| self.builder.with_constant(Op::Ne, side, 0));
                self.apply(&sign[..1], a, b)
            }
            _ => {
                let op =
                    super::printer::OPERATORS.iter().find(|&&(_, known)| known == sign).map_or(Op::Add, |&(op, _)| op);
                self.builder.binary(op, a, b)
            }
        }
    }

    fn unary(&mut self) -> Result<NodeId> {
        let Some(sign) = ["-", "~", "!"].into_iter().find(|sign| self.accept(sign)) else { return self.primary() };
        let value = self.nested(Self::unary)?;
        Ok(match sign {
            "-" => self.builder.negate(value),
            "~" => self.builder.with_constant(Op::Xor, value, u32::MAX),
            _ => self.builder.with_constant(Op::Eq, value, 0),
        })
    }

    fn primary(&mut self) -> Result<NodeId> {
        if self.accept("(") {
            let value = self.expression()?;
            return self.expect(")").map(|()| value);
        }
        let is_word = |token: &&str| token.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_');
        let word = self.tokens.first().copied().filter(is_word).ok_or_else(|| self.unexpected("a value"))?;
        self.tokens = &self.tokens[1..];
        if word.starts_with(|first: char| first.is_ascii_digit()) {
            Ok(self.builder.constant(number(word)?))
        } else if self.accept("(") {
            let value = self.call(word)?;
            match self.builder.graph[value].op.has_effect() {
                true => Err(Error::input(format!("`{word}` has no value")).remedy("make it a statement of its own")),
                false => Ok(value),
            }
        } else if let Some(state) = self.state(word) {
            let index = self.state_index(state)?;
            Ok(*self.reads.entry((state, index)).or_insert_with(|| self.builder.op(Op::ReadState(state), &[index])))
        } else if self.accept("[") {
            let &(_, table) = self.tables.iter().find(|(name, _)| name == word).ok_or_else(|| {
                let error = Error::input(format!("there is no table `{word}`"))
                    .remedy("list its entries under [tables], or its size under [state]");
                error.suggest(word, self.tables.iter().map(|(name, _)| name.as_str()))
            })?;
            let index = self.expression()?;
            self.expect("]")?;
            Ok(self.builder.op(Op::Lookup(table), &[index]))
        } else {
            self.named(word)
        }
    }

    fn named(&mut self, name: &str) -> Result<NodeId> {
        let leaf = match Role::named(name) {
            Some(Role::Input(index)) => Op::Input(index),
            Some(Role::Immediate(index)) => Op::Immediate(index),
            Some(Role::Output(index)) if self.outputs.contains_key(&index) => return Ok(self.outputs[&index]),
            Some(Role::Output(index)) => Op::Input(self.tied_input(index)),
            None if let Some(leaf) = built_in(name) => leaf,
            None => {
                return self.locals.get(name).copied().ok_or_else(|| {
                    let mut known: Vec<&str> = self.locals.keys().copied().collect();
                    known.sort_unstable();
                    known.extend(["rs1", "rs2", "rs3", "rs4", "imm", "imm2", "pc", "next"]);
                    Error::input(format!("`{name}` has no value here")).suggest(name, known)
                });
            }
        };
        Ok(self.builder.op(leaf, &[]))
    }

    fn tied_input(&mut self, output: u8) -> u8 {
        if let Some(&(_, input)) = self.ties.iter().find(|tie| tie.0 == output) {
            return input;
        }
        self.ties.push((output, self.inputs as u8));
        self.inputs += 1;
        self.inputs as u8 - 1
    }

    /// A call, from after its opening parenthesis.
    fn call(&mut self, name: &str) -> Result<NodeId> {
        const SHORTHANDS: [&str; 2] = ["rotl", "sext"];
        let op = functions().find(|op| op.name() == name);
        if op.is_none() && !SHORTHANDS.contains(&name) {
            return Err(Error::input(format!("there is no function `{name}`"))
                .suggest(name, functions().map(Op::name).chain(SHORTHANDS)));
        }
        let mut args = Vec::new();
        while !self.accept(")") {
            if !args.is_empty() && !self.accept(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
            args.push(self.expression()?);
        }
        let arity = op.map_or(2, |op| op.arity().unwrap_or(0));
        if args.len() != arity {
            return Err(Error::input(format!("`{name}` takes {arity} operands, not {}", args.len())));
        }
        if op.is_some_and(Op::is_route) && !matches!(self.builder.graph[args[0]].op, Op::Load { .. }) {
            return Err(Error::input(format!("the first operand of `{name}` must be a load")));
        }
        Ok(match op {
            Some(op) => self.builder.op(op, &args),
            None if name == "rotl" => {
                let amount = self.builder.negate(args[1]);
                self.builder.binary(Op::Rotr, args[0], amount)
            }
            None => {
                let bits = self.builder.graph.as_constant(args[1]).filter(|bits| (1..=32).contains(bits));
                self.builder.extend(
                    args[0],
                    bits.ok_or_else(|| Error::input("`sext` takes a constant width of 1 to 32"))?,
                    true,
                )
            }
        })
    }
}

fn number(word: &str) -> Result<u32> {
    let digits = word.to_lowercase().replace('_', "");
    let digits = digits.trim_end_matches('u');
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0b", digits)) => (2, digits),
        Some((start, _)) if start.starts_with('0') => {
            return Err(Error::input(format!("`{word}` could be octal or decimal")).remedy("leave out the leading 0"));
        }
        _ => (10, digits),
    };
    u32::from_str_radix(digits, radix).map_err(|_| Error::input(format!("`{word}` is not a number of 32 bits")))
}
