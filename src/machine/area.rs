//! What a machine and its extension take in area, and a run in energy.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{ImmediateField, Instruction, InstructionId, Machine, Role};
use crate::cost::{self, Design, Energy, Estimate};
use crate::error::Result;
use crate::ir::{Formula, Gates};

/// What an extension adds to its base machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExtensionArea {
    /// Logic, tables, pipeline registers, decoder and result multiplexers, with operators shared, and private state.
    pub unit: Gates,
    /// Register-file ports beyond those of the base machine.
    pub ports: Gates,
}

fn design<'f>(does: &'f Formula, immediates: &[ImmediateField], latency: u32) -> Design<'f> {
    let shape = |&ImmediateField { bits, signed, shift, .. }: &ImmediateField| cost::Immediate { bits, signed, shift };
    Design { does, immediates: immediates.iter().map(shape).collect(), latency, slot: 0 }
}

impl Machine {
    /// The cost of a unit that holds just this instruction, in `stages` stages.
    pub fn cost_alone(&self, does: &Formula, immediates: &[ImmediateField], stages: u32) -> Estimate {
        cost::Unit::new(&[design(does, immediates, stages)], self.logic_ns).estimate()
    }

    /// `instruction` as the cost model builds it. Instructions that can issue together share no operator.
    pub fn design_of<'i>(&self, instruction: &'i Instruction) -> Design<'i> {
        let slot = if self.slots == 1 { 0 } else { instruction.unit.as_u32() };
        Design { slot, ..design(&instruction.does, &instruction.immediates, instruction.stages) }
    }

    /// The area that the custom instructions add.
    pub fn extension_area(&self) -> Gates {
        let ExtensionArea { unit, ports } = self.extension_area_by_part();
        unit + ports
    }

    pub fn extension_area_by_part(&self) -> ExtensionArea {
        let custom = self.instructions.values().filter(|instruction| instruction.custom);
        let groups = custom.into_group_map_by(|instruction| (self.design_of(instruction).slot, instruction.copies));
        let unit = groups
            .iter()
            .map(|(&(_, copies), group)| Gates(self.shared_area(group).0 * u64::from(copies)))
            .chain([self.state_area()])
            .sum();
        let ([reads, writes], [base_reads, base_writes]) = (self.ports(true, &[]), self.ports(false, &[]));
        ExtensionArea {
            unit,
            ports: cost::port_area(self.registers.len() as u32, reads - base_reads, writes - base_writes),
        }
    }

    /// The instructions' own areas, which a file may state, scaled by what building them as one unit saves.
    fn shared_area(&self, group: &[&Instruction]) -> Gates {
        let designs = group.iter().map(|instruction| self.design_of(instruction)).collect_vec();
        let area = |designs: &[Design]| cost::Unit::new(designs, self.logic_ns).estimate().area.0 as f64;
        let saving = if designs.len() == 1 { 1.0 } else { area(&designs) / designs.chunks(1).map(area).sum::<f64>() };
        let stated: Gates = group.iter().map(|instruction| instruction.area).sum();
        Gates((stated.0 as f64 * saving).round() as u64)
    }

    /// The area of the register ports that further units would need, each given by its reads and its writes.
    pub fn extra_port_area(&self, units: &[[usize; 2]]) -> Gates {
        let ([reads, writes], [own_reads, own_writes]) = (self.ports(true, units), self.ports(true, &[]));
        cost::port_area(self.registers.len() as u32, reads - own_reads, writes - own_writes)
    }

    /// The most registers that one bundle can read, and write, with the `added` units.
    fn ports(&self, with_custom: bool, added: &[[usize; 2]]) -> [u32; 2] {
        [0, 1].map(|side| {
            let count = |instruction: &Instruction| {
                let predicates =
                    instruction.predicates.iter().filter(|&&role| (role == Role::Output(0)) == (side == 1));
                [instruction.inputs, instruction.does.outputs.len()][side] - predicates.count()
            };
            let demands = self.units.iter().flat_map(|(id, unit)| {
                let own = self.instructions.values().filter(|it| it.unit == id && (with_custom || !it.custom));
                std::iter::repeat_n(own.map(count).max().unwrap_or(0), unit.count as usize)
            });
            demands.chain(added.iter().map(|unit| unit[side])).k_largest(self.slots as usize).sum::<usize>() as u32
        })
    }

    /// The area of the core without caches or custom instructions. Where a file reshapes a bundled machine and
    /// inherits its `stated` area, that moves by as much as the derived one does.
    pub(super) fn core_area(&self, stated: bool) -> Result<Gates> {
        let reshaped = ["slots", "registers", "units"].iter().any(|&key| self.source.contains_key(key));
        let parent = self.source.get("extends").and_then(|name| name.as_str());
        match parent.filter(|_| reshaped && !self.source.contains_key("area")) {
            _ if !stated => Ok(self.derived_core_area()),
            Some(parent) => {
                let replaced = Self::load(parent)?.derived_core_area();
                Ok(Gates((self.base_area + self.derived_core_area()).0.saturating_sub(replaced.0)))
            }
            None => Ok(self.base_area),
        }
    }

    /// From its slots, units and registers.
    pub fn derived_core_area(&self) -> Gates {
        let units = self.units.iter().filter_map(|(id, unit)| {
            let own = self.instructions.values().filter(|instruction| instruction.unit == id && !instruction.custom);
            let designs = own.map(|instruction| self.design_of(instruction)).collect_vec();
            (!designs.is_empty()).then_some((unit.count, designs))
        });
        let ([read_ports, write_ports], registers) = (self.ports(false, &[]), self.registers.len() as u32);
        cost::Core {
            slots: self.slots,
            registers,
            predicates: self.predicates.into(),
            read_ports,
            write_ports,
            units: units.collect(),
            logic_ns: self.logic_ns,
        }
        .area()
    }

    pub fn cache_area(&self) -> Gates {
        let caches = [self.memory.instruction_cache, self.memory.data_cache].into_iter().flatten();
        caches.map(|cache| cost::cache_area(cache.bytes, cache.line_bytes, cache.ways)).sum()
    }

    /// An estimate for a run of `cycles` that executed each instruction so many times.
    pub fn energy(&self, cycles: u64, executions: impl IntoIterator<Item = (InstructionId, u64)>) -> Energy {
        let used = executions.into_iter().filter(|&(_, count)| count > 0).map(|(id, count)| {
            let Instruction { does, immediates, stages, inputs, .. } = &self.instructions[id];
            // An access to the register file switches one path through each port, not the whole port.
            let ports = cost::port_area(u32::from(self.register_bits()), *inputs as u32, does.outputs.len() as u32);
            (self.cost_alone(does, immediates, *stages).area + ports, count)
        });
        cost::energy(self.base_area + self.extension_area(), self.clock_ns, cycles, used)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn machine(base: &str, changes: &str) -> Machine {
        Machine::from_text(&format!("extends = \"{base}\"\n{changes}"), Path::new("test.toml")).unwrap()
    }

    #[test]
    fn derived_areas_are_near_those_of_synthesised_cores() {
        for (name, synthesised) in [("rv32i", 18_600.0), ("picorv32", 39_600.0)] {
            let derived = machine(name, "").derived_core_area().0 as f64;
            assert!((derived / synthesised - 1.0).abs() < 0.15, "{name}: {derived}");
        }
    }

    #[test]
    fn slots_registers_units_and_caches_take_area() {
        let area = |base: &str, changes: &str| machine(base, changes).base_area;
        assert!(area("vliw2", "") < area("vliw4", "") && area("vliw4", "") < area("vliw8", ""));
        assert!(area("vliw4", "registers.count = 128") > area("vliw4", ""));
        assert!(area("rv32im", "units.multiplier.count = 2") > Gates(46_000));
        assert_eq!(area("rv32im", "units.multiplier.count = 2\narea = 41000"), Gates(41_000));
        assert!(area("rv32im", "data_cache = { bytes = 4096 }") > Gates(55_000));
    }

    #[test]
    fn ports_are_charged_once_and_stated_areas_hold() {
        let extended =
            machine("rv32im", "[instructions]\na.does = 'rd = rs1 ^ rs2 ^ rs3'\nb.does = 'rd = rs1 & rs2 | rs3'");
        assert_eq!(extended.extension_area_by_part().ports, cost::port_area(32, 1, 0));
        let stated = machine("rv32im", "instructions.a = { does = 'rd = rs1 ^ rs2 >> 1', area = 777 }");
        assert_eq!(stated.extension_area(), Gates(777));
    }

    #[test]
    fn energy_grows_with_cycles_and_with_the_operators_used() {
        let core = machine("rv32im", "");
        let energy = |name: &str, cycles| core.energy(cycles, [(core.find(name).unwrap(), 1000)]).total_nj();
        assert!(energy("xor", 1000) < energy("mul", 1000) && energy("xor", 1000) < energy("xor", 2000));
    }
}
