//! Runs a module as its IR says, and is strict about it: accesses must be aligned and within an object, lookups
//! within their table, and every value must have the bits that it claims.

use cranelift_entity::{EntityRef, SecondaryMap};

use crate::ir::*;

/// Each object has a range of addresses of this size to itself.
const SPACING: u32 = 1 << 20;
const NOWHERE: u32 = SPACING / 2;

pub struct Interpreter<'a> {
    module: &'a Module,
    /// The bytes of each symbol, then of each live stack slot.
    pub objects: Vec<Vec<u8>>,
    pub steps_left: u32,
}

impl<'a> Interpreter<'a> {
    pub fn new(module: &'a Module, steps: u32) -> Self {
        let objects =
            module.symbols.keys().map(|id| module.data(id).map(|data| data.bytes.clone()).unwrap_or_default());
        Self { module, objects: objects.collect(), steps_left: steps }
    }

    fn bytes(&mut self, address: u32, width: Width) -> Result<&mut [u8], String> {
        let object = self.objects.get_mut((address / SPACING).wrapping_sub(1) as usize);
        let start = (address % SPACING) as usize;
        let bytes = object.and_then(|object| object.get_mut(start..start + width.bytes() as usize));
        bytes.filter(|_| address.is_multiple_of(width.bytes())).ok_or(format!("bad access at {address:#x}"))
    }

    pub fn call(&mut self, symbol: SymbolId, args: &[u32]) -> Result<u32, String> {
        let function = self.module.function(symbol).ok_or("call of data")?;
        let (graph, frame) = (&function.graph, self.objects.len());
        self.objects.extend(function.slots.values().map(|slot| vec![0; slot.bytes as usize]));
        let mut values: SecondaryMap<NodeId, u32> = SecondaryMap::new();
        for (id, node) in graph.iter() {
            values[id] = match node.op {
                Op::Const(value) => value,
                Op::Symbol(symbol) => (symbol.as_u32() + 1) * SPACING,
                Op::Slot(slot) => (frame + slot.index() + 1) as u32 * SPACING,
                Op::Nowhere => NOWHERE,
                _ => 0,
            };
        }
        let checked = |node: NodeId, value: u32| {
            let holds = graph[node].bits.either(KnownBits::constant(value)) == graph[node].bits;
            holds.then_some(value).ok_or_else(|| format!("{node} is {value:#x}, against {:x?}", graph[node].bits))
        };
        let (mut block, mut passed) = (&function.blocks[Function::ENTRY], args.to_vec());
        loop {
            self.steps_left = self.steps_left.checked_sub(block.nodes.len() as u32 + 1).ok_or("too many steps")?;
            for (&param, &value) in block.params.iter().zip(&passed) {
                values[param] = checked(param, value)?;
            }
            for &node in &block.nodes {
                let operands: smallvec::SmallVec<[u32; 4]> = graph[node].args.iter().map(|&arg| values[arg]).collect();
                values[node] = checked(node, self.operate(graph[node].op, &operands)?)?;
            }
            let first = block.exit.operands().first().map_or(0, |&value| values[value]);
            let edge = match &block.exit {
                Exit::Return(_) => {
                    self.objects.truncate(frame);
                    return Ok(first);
                }
                Exit::Branch { edges, .. } => &edges[usize::from(first == 0)],
                exit => exit.edges().get(first as usize).ok_or("trap")?,
            };
            passed.clear();
            passed.extend(edge.args.iter().map(|&arg| values[arg]));
            block = &function.blocks[edge.block];
        }
    }

    fn operate(&mut self, op: Op, operands: &[u32]) -> Result<u32, String> {
        let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(0));
        Ok(match op {
            Op::Load { .. } | Op::Store(_) if a == NOWHERE => 0,
            Op::Load { width, signed } => width
                .extend(self.bytes(a, width)?.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)), signed),
            Op::Store(width) => {
                self.bytes(a, width)?.copy_from_slice(&b.to_le_bytes()[..width.bytes() as usize]);
                0
            }
            Op::Call => self.call(SymbolId::from_u32(a / SPACING - 1), &operands[1..])?,
            Op::Lookup(table) => *table.entries().get(a as usize).ok_or("lookup past its table")?,
            _ => op.evaluate(a, b, c),
        })
    }
}
