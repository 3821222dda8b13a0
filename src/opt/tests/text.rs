//! Reads modules in the text that they print as. Data is `constant NAME: WORDS...` or `data NAME: WORDS...`.

use rustc_hash::FxHashMap;

use crate::ir::*;

pub fn parse(text: &str) -> Module {
    let mut module = Module { files: vec!["case".into()], ..Module::default() };
    let lines = text.lines().zip(1..).map(|(line, number)| {
        let words = line.split(|c: char| c.is_whitespace() || ",():=".contains(c)).filter(|word| !word.is_empty());
        (Line { file: 0, number }, words.collect::<Vec<&str>>())
    });
    let lines: Vec<_> = lines.filter(|(_, words)| words.first().is_some_and(|word| !word.starts_with('#'))).collect();
    let items = || lines.chunk_by(|_, next| !matches!(next.1[0], "function" | "constant" | "data"));
    for (_, words) in items().map(|item| &item[0]) {
        let bytes: Vec<u8> = words[2..].iter().flat_map(|word| number(word).to_le_bytes()).collect();
        let data =
            Data { size: bytes.len() as u32, align: 4, bytes, constant: words[0] == "constant", ..Data::default() };
        let (name, definition) = (words[1].to_owned(), Definition::Data(data));
        module.symbols.push(Symbol {
            global: name == "main" || name == "out",
            name,
            definition,
            unit: 0,
            runtime: false,
        });
    }
    for (id, item) in module.symbols.keys().zip(items()).filter(|(_, item)| item[0].1[0] == "function") {
        let mut reader = Reader { module: &module, function: Function::default(), values: FxHashMap::default() };
        reader.declare(&item[1..]);
        reader.define(&item[1..]);
        module.symbols[id].definition = Definition::Function(Box::new(reader.function));
    }
    module
}

fn number(word: &str) -> u32 {
    word.strip_prefix("0x").map_or_else(|| word.parse::<i64>(), |digits| i64::from_str_radix(digits, 16)).unwrap()
        as u32
}

fn operation(name: &str) -> Op {
    let loads = Width::ALL.into_iter().flat_map(|width| [false, true].map(|signed| Op::Load { width, signed }));
    let mut all =
        Op::ARITHMETIC.iter().map(|&(op, _)| op).chain(loads).chain(Width::ALL.map(Op::Store)).chain([Op::Call]);
    all.find(|op| op.name() == name).unwrap_or_else(|| panic!("no operation is called {name}"))
}

struct Reader<'a> {
    module: &'a Module,
    function: Function,
    values: FxHashMap<&'a str, NodeId>,
}

impl<'a> Reader<'a> {
    fn declare(&mut self, lines: &[(Line, Vec<&'a str>)]) {
        for (_, words) in lines {
            if words[0].starts_with("slot") {
                self.function.slots.push(Slot { bytes: number(words[1]), align: 4 });
            } else if words[0].starts_with("block") {
                let block = self.function.add_block(Exit::Trap);
                self.values.extend(words[1..].iter().map(|&name| (name, self.function.add_param(block))));
            }
        }
    }

    fn define(&mut self, lines: &[(Line, Vec<&'a str>)]) {
        let mut block = Function::ENTRY;
        for (line, words) in lines.iter().filter(|(_, words)| !words[0].starts_with("slot")) {
            self.function.blocks[block].exit = match words[0] {
                "jump" => Exit::Jump(self.edges(&words[1..]).remove(0)),
                "branch" => {
                    let edges = self.edges(&words[2..]).try_into().unwrap();
                    Exit::Branch { condition: self.value(words[1]), edges, likely: None }
                }
                "return" => Exit::Return(self.list(&words[1..])),
                first => {
                    match first.strip_prefix("block") {
                        Some(index) => block = BlockId::from_u32(number(index)),
                        None => {
                            let named = usize::from(!first.starts_with("store"));
                            let args = self.list(&words[named + 1..]);
                            let node = self.function.graph.push(operation(words[named]), &args, *line);
                            self.function.blocks[block].nodes.push(node);
                            self.values.insert(first, node);
                        }
                    }
                    continue;
                }
            };
        }
    }

    fn edges(&mut self, words: &[&str]) -> Vec<Edge> {
        let edge = |words: &[&str]| Edge::new(BlockId::from_u32(number(&words[0][5..])), self.list(&words[1..]));
        words.chunk_by(|_, next| !next.starts_with("block")).map(edge).collect()
    }

    fn list(&mut self, words: &[&str]) -> Vec<NodeId> {
        words.iter().map(|word| self.value(word)).collect()
    }

    fn value(&mut self, word: &str) -> NodeId {
        let leaf = match (self.values.get(word), word.strip_prefix('@'), word.strip_prefix("slot")) {
            (Some(&value), ..) => return value,
            (_, Some(name), _) => Op::Symbol(self.module.find(name).unwrap()),
            (.., Some(index)) => Op::Slot(SlotId::from_u32(number(index))),
            _ => Op::Const(number(word)),
        };
        self.function.graph.leaf(leaf)
    }
}
