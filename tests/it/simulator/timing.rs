//! Cycle counts that are worked out by hand.

use opsmith::sim::{Breakdown, Setup};

use super::{machine, program, simulate};

/// The cycles of `code` alone: issue, data hazard, busy unit, branch and cache miss.
fn cycles(base: &str, changes: &str, code: &str) -> [u64; 5] {
    let machine = machine(base, changes);
    let causes = |code: &str| {
        let outcome = simulate(&program(&machine, code, ""), &machine, &Setup::default()).unwrap();
        let Breakdown { issue, data_hazard, busy_unit, branch, cache_miss } = outcome.breakdown;
        [issue, data_hazard, busy_unit, branch, cache_miss]
    };
    let (all, exit) = (causes(code), causes(""));
    std::array::from_fn(|cause| all[cause] - exit[cause])
}

#[test]
fn a_pipeline_waits_for_results_and_branches() {
    assert_eq!(cycles("rv32im", "", "lw t0, 0(sp); add t1, t0, t0"), [2, 1, 0, 0, 0]);
    assert_eq!(cycles("rv32im", "", "lw t0, 0(sp); addi t2, zero, 1; add t1, t0, t0"), [3, 0, 0, 0, 0]);
    assert_eq!(cycles("rv32im", "", "mul t0, sp, sp; mul t1, sp, sp; mul t2, t0, t1"), [3, 1, 0, 0, 0]);
    assert_eq!(cycles("rv32im", "", "div t0, sp, sp; add t1, t0, t0"), [2, 0, 31, 0, 0]);
    // A hundred turns of two instructions, and 99 taken branches.
    assert_eq!(
        cycles("rv32im", "", "addi t0, zero, 100; .Lloop:; addi t0, t0, -1; bne t0, zero, .Lloop"),
        [201, 0, 0, 198, 0]
    );
}

#[test]
fn a_latency_runs_on_through_a_jump() {
    // Of the load's 7 cycles, its issue, the jump's and the penalty cover 4.
    assert_eq!(
        cycles("rv32im", "units.memory.latency = 7", "lw t0, 0(sp); jal zero, .Lon; .Lon:; add t1, t0, t0"),
        [3, 3, 0, 2, 0]
    );
}

#[test]
fn a_result_that_is_not_bypassed_waits_for_the_register_file() {
    assert_eq!(
        cycles("rv32im", "units.multiplier.bypass = false", "mul t0, sp, sp; add t1, t0, t0; add t2, t1, t1"),
        [3, 3, 0, 0, 0]
    );
}

#[test]
fn picorv32_has_the_timing_of_its_core() {
    for (code, expected) in [
        ("add t0, sp, sp", 3),
        ("jal zero, .Lon; .Lon:", 3),
        ("bne sp, sp, .Lon; .Lon:", 3),
        ("beq sp, sp, .Lon; .Lon:", 5),
        ("lw t0, 0(sp); sw t0, 0(sp)", 5 + 5),
        ("auipc t0, 0; jalr zero, 8(t0)", 3 + 6),
        ("mul t0, sp, sp; div t0, t0, sp", 6 + 40),
    ] {
        assert_eq!(cycles("picorv32", "", code).iter().sum::<u64>(), expected, "{code}");
    }
}

#[test]
fn a_bundle_waits_for_its_units() {
    assert_eq!(
        cycles("vliw4", "", "lw r11, 0(sp) | mul r12, sp, sp | add r13, sp, sp; add r14, r11, r12"),
        [2, 1, 0, 0, 0]
    );
    assert_eq!(cycles("vliw4", "", "lw r11, 0(sp) | lw r12, 4(sp)"), [1, 0, 1, 0, 0]);
    let slow = "units.multiplier.occupancy = 4";
    assert_eq!(cycles("vliw4", slow, "mul r11, sp, sp; mul r12, sp, sp; mul r13, sp, sp"), [3, 0, 2, 0, 0]);
}

#[test]
fn a_long_word_takes_a_second_cycle() {
    let long = "instructions.pair = { does = 'rd = rs1 ^ rs2; rd2 = rs3 ^ rs4', ties = [] }";
    assert_eq!(cycles("rv32im", long, "pair t0, t1, a0, a1, a2, a3"), [1, 0, 1, 0, 0]);
}

/// Two sets of two lines. A line takes 10 cycles to start and 4 to arrive.
const CACHE: &str = "{ bytes = 64, line_bytes = 16, ways = 2, miss_cycles = 10 }";

#[test]
fn a_cache_evicts_the_line_used_least_recently() {
    let loads = |offsets: &[i32]| offsets.iter().map(|offset| format!("lw zero, {offset}(sp);")).collect::<String>();
    let misses = |offsets: &[i32]| cycles("rv32im", &format!("data_cache = {CACHE}"), &loads(offsets))[4];
    assert_eq!(misses(&[-16, -12, -4]), 14);
    assert_eq!(misses(&[-32, -64, -32, -96, -32]), 3 * 14);
    assert_eq!(misses(&[-32, -64, -32, -96, -64]), 4 * 14);
    // The loop lies in the first line, which the exit alone would need too. The exit's `ecall` starts the second.
    let code = "addi t0, zero, 9; .Lloop:; addi t0, t0, -1; bne t0, zero, .Lloop";
    assert_eq!(cycles("rv32im", &format!("instruction_cache = {CACHE}"), code)[4], 14);
}

#[test]
fn stores_wait_only_for_a_full_write_buffer() {
    let stalls =
        |memory: &str, code: &str| cycles("rv32im", &format!("data_cache = {CACHE}\nmemory = {{ {memory} }}"), code)[4];
    let stores = "sw sp, -16(sp); sw sp, -12(sp); sw sp, -32(sp); sw sp, -48(sp)";
    assert_eq!(stalls("write_allocate = true", stores), 3 * 14);
    assert_eq!(stalls("write_allocate = false, write_buffer = 4", stores), 0);
    // The first line leaves at cycle 4, which the third store, of cycle 2, waits for. The fourth waits from 5 to 8.
    assert_eq!(stalls("write_allocate = false, write_buffer = 1", stores), 2 + 3);
    assert_eq!(stalls("write_allocate = false, write_buffer = 1, bytes_per_cycle = 16", stores), 0);
    // Without a buffer, the dirty line that the last load evicts takes 4 cycles more.
    assert_eq!(stalls("write_buffer = 0", "sw sp, -32(sp); lw zero, -64(sp); lw zero, -96(sp)"), 3 * 14 + 4);
}

#[test]
fn a_region_counts_its_calls_and_what_they_call() {
    let machine = machine("rv32im", "");
    let code = "addi t0, zero, 50; .Lloop:; jal ra, leaf; jal ra, outer; addi t0, t0, -1; bne t0, zero, .Lloop";
    let rest = "outer:; addi s0, ra, 0; jal ra, leaf; jalr zero, 0(s0); leaf:; jalr zero, 0(ra); unused:; ecall";
    let measure = |region: &str| {
        simulate(&program(&machine, code, rest), &machine, &Setup { region: Some(region.into()), ..Setup::default() })
    };
    let outer = measure("outer").unwrap();
    assert_eq!((outer.instructions, outer.cycles.0), (50 * 4, 50 * (4 + 3 * 2)));
    let functions: Vec<_> =
        outer.profile.functions.iter().map(|it| (it.name.as_str(), it.entries, it.cycles.0)).collect();
    assert_eq!(functions, [("outer", 50, 350), ("leaf", 50, 150)]);
    assert_eq!(measure("leaf").unwrap().cycles.0, 100 * 3);
    assert!(measure("unused").unwrap_err().to_string().contains("never called"));
    assert!(measure("outre").unwrap_err().to_string().contains("did you mean `outer`"));
}

/// A data cache of 16-byte lines, each of which takes one cycle on the bus, and no cache for the code.
const ROUTED: &str = "instruction_cache = false
    data_cache = { bytes = 256, line_bytes = 32, ways = 2, miss_cycles = 10 }
    memory = { bytes_per_cycle = 32, write_allocate = true }";

#[test]
fn a_check_is_free_unless_its_entry_is_gone() {
    // The first load brings the line in, for 10 + 1 cycles. A check that must load again costs 3 more.
    let lost = |entries: u32, between: &str| {
        let code = format!("lw zero, -32(sp); lw.a r11, -32(sp); {between}; lw.c r11, -32(sp)");
        cycles("elbrus-like", &format!("{ROUTED}\ndam.entries = {entries}"), &code)[4] - 11
    };
    assert_eq!(lost(32, "sw sp, -28(sp)"), 0);
    assert_eq!(lost(32, "sw sp, -32(sp)"), 3);
    assert_eq!(lost(32, "sb sp, -29(sp)"), 3);
    let two_more = "lw.a r12, -28(sp); lw.a r13, -24(sp)";
    assert_eq!((lost(3, two_more), lost(2, two_more)), (0, 3));
    // The check waits 3 cycles for the early load, and its user only one for the check.
    let code = "lw.a r11, -32(sp); lw.c r11, -32(sp); add r12, r11, r11";
    assert_eq!(cycles("elbrus-like", ROUTED, code), [3, 2, 0, 0, 11]);
}

#[test]
fn a_stream_waits_only_as_it_starts() {
    let read = |offset: i32| format!("lw.s r11, {offset}(sp), 1;");
    let lost = |changes: &str, code: &str| cycles("elbrus-like", &format!("{ROUTED}\n{changes}"), code)[4];
    let four_lines = [-256, -224, -192, -160].map(read).concat();
    assert_eq!(lost("", &four_lines), 22);
    // On a bus of a byte a cycle, the lines arrive at 32, 64, 96 and 128, and three reads have issued by then.
    let slow = ROUTED.replace("bytes_per_cycle = 32", "bytes_per_cycle = 1");
    assert_eq!(cycles("elbrus-like", &slow, &four_lines)[4], 128 - 3);
    assert_eq!(lost("", &format!("{} restart; {}", read(-256), read(-252))), 2 * 22);
    assert_eq!(lost("", &format!("{} jal ra, .Lon; .Lon:; {}", read(-256), read(-252))), 2 * 22);
    assert_eq!(lost("apb = { streams = 1, bytes = 128 }", &[-256, -4096, -252].map(read).concat()), 3 * 22);
    assert_eq!(cycles("elbrus-like", ROUTED, &format!("{} add r12, r11, r11", read(-256))), [2, 4, 0, 0, 22]);
}

#[test]
fn a_stream_does_not_see_a_store() {
    let machine = machine("elbrus-like", "");
    let elf = program(&machine, "lw.s r11, -256(sp), 1; sw sp, -224(sp); lw.s r11, -224(sp), 1", "");
    assert!(simulate(&elf, &machine, &Setup::default()).unwrap_err().to_string().contains("prefetch buffer"));
}

#[test]
fn a_predicate_is_a_register_of_its_own() {
    // `p11` is waited for, and is not `r11`. The store that is off touches no cache.
    let code = "pfeq p11, sp, zero; add r12, r11, r11; sw.t sp, -32(sp), p11";
    assert_eq!(cycles("elbrus-like", ROUTED, code), [3, 2, 0, 0, 0]);
    assert_eq!(cycles("elbrus-like", ROUTED, &code.replace("sw.t", "sw.f")), [3, 2, 0, 0, 11]);
}

#[test]
fn private_state_is_waited_for() {
    let changes = "state = { total = 1, ram = 4 }
        instructions.gather = { does = 'total = total + rs1', latency = 3 }
        instructions.take = { does = 'rd = total', latency = 1 }
        instructions.look = { does = 'rd = ram[rs1]', latency = 2 }";
    assert_eq!(cycles("rv32im", changes, "gather sp; gather sp; take t0"), [3, 4, 0, 0, 0]);
    assert_eq!(cycles("rv32im", changes, "gather sp; look t1, sp; look t2, sp; take t0"), [4, 0, 0, 0, 0]);
}
