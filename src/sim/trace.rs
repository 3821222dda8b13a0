//! Prints each bundle as it runs, with its cycle and what it wrote.

use std::io::{BufWriter, Stderr, Write};

use itertools::Itertools;

use super::block::Action;
use super::interpreter::Slots;
use super::memory::Memory;
use super::nodes::Node;
use crate::machine::Machine;
use crate::object::{Image, operation_text};

pub(super) struct Trace<'a> {
    out: BufWriter<Stderr>,
    image: &'a Image<'a>,
    machine: &'a Machine,
    /// The step and the address of each store of the bundle that is running.
    pub stores: Vec<(usize, u32)>,
    /// Whether its reader has gone away, as `head` does.
    pub is_unread: bool,
}

impl<'a> Trace<'a> {
    pub fn new(image: &'a Image, machine: &'a Machine) -> Self {
        Self { out: BufWriter::new(std::io::stderr()), image, machine, stores: Vec::new(), is_unread: false }
    }

    /// Prints the one bundle of `node`, which started at `cycle` and has run.
    pub fn bundle(&mut self, node: &Node, cycle: u64, slots: &Slots, memory: &Memory) {
        self.is_unread |= self.write(node, cycle, slots, memory).is_err();
    }

    fn write(&mut self, node: &Node, cycle: u64, slots: &Slots, memory: &Memory) -> std::io::Result<()> {
        let Some(bundle) = node.block.bundles.first() else { return Ok(()) };
        if let Some(function) =
            self.image.function_at(bundle.address).filter(|function| function.address == bundle.address)
        {
            writeln!(self.out, "{}:", function.name)?;
        }
        let operations = bundle.operations.iter().map(|operation| operation_text(operation, self.machine)).join(" | ");
        let outputs = bundle.operations.iter().flat_map(|operation| &operation.outputs);
        let registers = outputs
            .filter(|&&register| register != self.machine.convention.zero)
            .map(|register| format!("{} = {:#x}", self.machine.register_name(*register), slots[register.index()]));
        let stores = self.stores.drain(..).filter_map(|(step, address)| match node.block.steps[step].action {
            Action::Store { width, .. } => Some(format!("[{address:#x}] = {:#x}", memory.read(address, width, false)?)),
            _ => None,
        });
        let (cycle, writes) = (cycle + u64::from(node.issue_times[0]), registers.chain(stores).join(", "));
        let line = format!("{cycle:>8}  {:08x}  {operations:<32}  {writes}", bundle.address);
        writeln!(self.out, "{}", line.trim_end())
    }

    /// Keeps the trace in order with what the program itself prints.
    pub fn flush(&mut self) {
        self.is_unread |= self.out.flush().is_err();
    }
}
