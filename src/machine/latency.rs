//! How many cycles a custom instruction takes at the base machine's clock.

use cranelift_entity::EntityRef;

use super::Machine;
use super::description::MAX_CYCLES;
use crate::cost;
use crate::ir::{Args, Formula, Graph, NodeId, Op};

impl Machine {
    /// The latency that a custom instruction with this meaning gets. It is never less than that of a base instruction
    /// that it contains. Logic before an access delays the address, and logic after a load adds whole cycles.
    /// A private RAM is read as slowly as the memory.
    pub fn latency_of(&self, does: &Formula, immediate_bits: &[u8]) -> u32 {
        let cycles = |logic: &Formula| cost::estimate(logic, immediate_bits).latency(self.logic_ns).min(MAX_CYCLES);
        let contained = does.operations().filter_map(|op| self.instruction_for(op)).map(|base| base.stages).max();
        let stages = if does.is_pure() { cost::stages(does, immediate_bits, self.logic_ns) } else { cycles(does) };
        let mut latency = (stages.clamp(1, MAX_CYCLES) + self.custom_overhead).max(contained.unwrap_or(1));

        // How many loads in a row lead to each node.
        let mut depths: Vec<u32> = Vec::with_capacity(does.graph.len());
        let mut first_accesses = Vec::new();
        for (_, node) in does.graph.iter() {
            let before = node.args.iter().map(|arg| depths[arg.index()]).max().unwrap_or(0);
            if (node.op.access_width().is_some() || node.op.reads_array()) && before == 0 {
                first_accesses.extend_from_slice(&node.args);
            }
            depths.push(before + u32::from(node.op.reads_array()));
        }
        if !first_accesses.is_empty() {
            let address = cycles(&Formula::new(&does.graph, &first_accesses, &[])).saturating_sub(1);
            let accesses =
                depths.iter().copied().max().unwrap_or(0).max(1) * self.word_load().map_or(1, |load| load.stages);
            latency = latency.max(address + accesses + cycles(&after_loads(does, &depths)));
        }
        latency
    }
}

/// The logic of `does` that waits for a load. All else that it uses is there from the start.
fn after_loads(does: &Formula, depths: &[u32]) -> Formula {
    let (mut graph, mut copies, mut outputs) = (Graph::default(), Vec::<NodeId>::new(), Vec::new());
    let mut inputs = 0u8;
    for (id, node) in does.graph.iter() {
        let args: Args = node.args.iter().map(|arg| copies[arg.index()]).collect();
        copies.push(if matches!(node.op, Op::Const(_) | Op::Immediate(_)) {
            graph.leaf(node.op)
        } else if depths[id.index()] > 0 && node.op.is_pure() {
            outputs.push(graph.push(node.op, &args, node.line));
            outputs[outputs.len() - 1]
        } else {
            inputs = inputs.wrapping_add(1);
            let input = graph.leaf(Op::Input(inputs.wrapping_sub(1)));
            // A narrow load stays narrow.
            let mask = graph.constant(node.bits.possible());
            graph.push(Op::And, &[input, mask], node.line)
        });
    }
    Formula::new(&graph, &outputs, &[])
}
