//! The area of a whole processor, and the energy of a run.

use serde::{Deserialize, Serialize};

use super::{Design, Library, Part, Unit};
use crate::ir::{Gates, Op};

const WORD_BITS: f64 = 32.0;
/// The stages from which a result can be forwarded.
const BYPASSED_STAGES: f64 = 2.0;

/// A processor without its caches and custom instructions.
#[derive(Clone, Debug, Default)]
pub struct Core<'f> {
    pub slots: u32,
    pub registers: u32,
    pub predicates: u32,
    pub read_ports: u32,
    pub write_ports: u32,
    /// For each kind of functional unit, how many there are and the instructions that one carries out.
    pub units: Vec<(u32, Vec<Design<'f>>)>,
    pub logic_ns: f64,
}

impl Core<'_> {
    pub fn area(&self) -> Gates {
        let library = Library::in_use();
        let storage = f64::from(self.registers) * WORD_BITS * library.price(Part::FlipFlop).gates;
        // A bypass is one more word for a read port to choose from.
        let bypass =
            f64::from(self.read_ports * self.write_ports) * BYPASSED_STAGES * WORD_BITS * library.assumed.read_port_bit;
        let control = library.assumed.fetch + f64::from(self.slots) * library.assumed.slot;
        let units = self.units.iter().map(|(count, designs)| f64::from(*count) * self.unit_gates(designs));
        // Each slot can read two predicates and write one.
        let predicates = f64::from(self.predicates) * library.price(Part::FlipFlop).gates
            + port_area(self.predicates, 2 * self.slots, self.slots).0 as f64 / WORD_BITS;
        gates(storage + predicates + bypass + control + units.sum::<f64>())
            + port_area(self.registers, self.read_ports, self.write_ports)
    }

    /// A core's designer does better than merging does: one multiplier serves every product, a divider takes a bit a
    /// cycle, and the forms with an immediate use the operators of those without.
    fn unit_gates(&self, designs: &[Design]) -> f64 {
        let assumed = &Library::in_use().assumed;
        let holds = |design: &Design, ops: &[Op]| design.does.operations().any(|op| ops.contains(&op));
        let divides = |design: &Design| holds(design, &[Op::DivS, Op::DivU, Op::RemS, Op::RemU, Op::FDiv]);
        let has_register_forms = designs.iter().any(|design| design.immediates.is_empty() && design.does.is_pure());
        let built = designs.iter().filter(|it| !divides(it) && (it.immediates.is_empty() || !has_register_forms));
        let (products, mut built): (Vec<Design>, Vec<Design>) =
            built.cloned().partition(|design| holds(design, &[Op::Mul, Op::MulHs, Op::MulHu]));
        built.extend(products.into_iter().max_by_key(|design| super::estimate(design.does, &[]).area));
        let unit = Unit::new(&built, self.logic_ns);
        let extra = |present: bool, gates: f64| if present { gates } else { 0.0 };
        unit.bill().gates()
            + extra(designs.iter().any(divides), assumed.divider)
            + extra(!unit.ports.is_empty(), assumed.memory_port)
    }
}

fn gates(area: f64) -> Gates {
    Gates(area.round() as u64)
}

/// The area of read and write ports on a file of `registers` words.
pub fn port_area(registers: u32, reads: u32, writes: u32) -> Gates {
    let assumed = &Library::in_use().assumed;
    let per_bit = f64::from(reads) * assumed.read_port_bit + f64::from(writes) * assumed.write_port_bit;
    gates(f64::from(registers) * WORD_BITS * per_bit)
}

/// The area of a private register, or of a private RAM, which is built once for each of its `ports`.
pub fn state_area(words: u32, ports: u32) -> Gates {
    let library = Library::in_use();
    match words {
        1 => gates(WORD_BITS * (library.price(Part::FlipFlop).gates + library.assumed.write_port_bit)),
        _ => gates(
            f64::from(ports) * (f64::from(words) * WORD_BITS * library.assumed.sram_bit + library.assumed.memory_port),
        ),
    }
}

/// The area of a cache: data and tags in SRAM, and a comparator and a multiplexer for each way.
pub fn cache_area(bytes: u32, line_bytes: u32, ways: u32) -> Gates {
    let library = Library::in_use();
    let lines = f64::from(bytes / line_bytes.max(1));
    let tag_bits = f64::from(32 - (bytes / ways.max(1)).max(1).ilog2());
    let state_bits = f64::from(2 + ways.max(1).ilog2());
    let sram = (8.0 * f64::from(bytes) + lines * (tag_bits + state_bits)) * library.assumed.sram_bit;
    let price = |part| library.price(part).gates;
    gates(
        sram + f64::from(ways)
            * (tag_bits * (price(Part::Xor) + price(Part::Any)) + WORD_BITS * library.assumed.read_port_bit),
    )
}

/// An estimate from area and activity. No power analysis stands behind it, so it suits comparisons only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Energy {
    /// Of the operators that the executed instructions used.
    pub operations_nj: f64,
    /// Of the clock, fetch and control, and of leakage.
    pub background_nj: f64,
}

impl Energy {
    pub fn total_nj(self) -> f64 {
        self.operations_nj + self.background_nj
    }
}

/// The energy of `cycles` on a machine of `area`. `executed` gives the gates that each instruction uses, and its count.
pub fn energy(area: Gates, clock_ns: f64, cycles: u64, executed: impl IntoIterator<Item = (Gates, u64)>) -> Energy {
    let assumed = &Library::in_use().assumed;
    let used: f64 = executed.into_iter().map(|(gates, count)| gates.0 as f64 * count as f64).sum();
    let gate_cycle_pj = assumed.idle_share * assumed.toggle_pj + assumed.leakage_nw * clock_ns * 1e-6;
    Energy {
        operations_nj: used * assumed.active_share * assumed.toggle_pj / 1e3,
        background_nj: area.0 as f64 * cycles as f64 * gate_cycle_pj / 1e3,
    }
}
