//! The optimiser through the binary: its switches, its remarks, its budget and the work that it must leave.

use clap::ValueEnum;
use opsmith::opt::Pass;

use crate::command::Scratch;

/// Packed arithmetic and words read by the byte, at every alignment and for every count around the unroll factors.
const KERNELS: &str = r#"
#include <stdint.h>
#include <stdio.h>
__attribute__((noinline)) int dot(const int8_t *a, const int8_t *b, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}
__attribute__((noinline)) uint32_t fold(const uint8_t *p, int words) {
    uint32_t hash = 0;
    for (; words; words--, p += 4) hash = hash / 7 + (p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24);
    return hash;
}
int8_t bytes[128];
int main(void) {
    uint32_t total = 0;
    for (int i = 0; i < 128; i++) bytes[i] = i * i * 29 + 3;
    for (int skew = 0; skew < 4; skew++)
        for (int n = 0; n < 20; n++) total = total * 31 + dot(bytes + skew, bytes + 64, n) + fold((uint8_t *)bytes + skew, n);
    printf("%u\n", total);
}
"#;

/// What `KERNELS` prints.
fn expected() -> String {
    let bytes: Vec<u8> = (0..128u32).map(|i| (i * i * 29 + 3) as u8).collect();
    let total = itertools::iproduct!(0..4, 0..20).fold(0u32, |total, (skew, n)| {
        let dot: i32 = (0..n).map(|i| i32::from(bytes[skew + i] as i8) * i32::from(bytes[64 + i] as i8)).sum();
        let words = bytes[skew..].chunks(4).take(n).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
        let hash = words.fold(0u32, |hash, word| (hash / 7).wrapping_add(word));
        total.wrapping_mul(31).wrapping_add(dot as u32).wrapping_add(hash)
    });
    format!("{total}\n")
}

#[test]
fn a_program_is_right_with_any_pass_off() {
    let scratch = Scratch::with(&[("kernels.c", KERNELS)]);
    for (pass, machine) in Pass::value_variants().iter().zip(["rv32im", "vliw4"].iter().cycle()) {
        assert_eq!(scratch.output(&format!("run kernels.c -m {machine} --disable-pass {pass}")), expected(), "{pass}");
    }
}

#[test]
fn remarks_name_the_line_and_the_budget_holds() {
    let scratch = Scratch::with(&[("kernels.c", KERNELS)]);
    let remarks = |flags: &str| {
        let finished = scratch.run(&format!("compile kernels.c --remarks -o kernels.elf {flags}"));
        finished.output + &finished.errors
    };
    assert!(remarks("").contains("kernels.c:6: unroll: unrolled the loop 4 times, with a remainder loop"));
    let refused = remarks("--max-growth 0");
    assert!(refused.contains("kernels.c:6: unroll missed:") && !refused.contains("remainder loop"), "{refused}");
    assert!(scratch.cycles("run crc32") < scratch.cycles("run crc32 --max-growth 0"));
}

#[test]
fn offering_lanes_costs_the_base_machine_nothing() {
    let scratch = Scratch::with(&[]);
    let [with, without] =
        ["", "--disable-pass lanes"].map(|flags| scratch.stats(&format!("run conv {flags}"))["instructions"].as_u64());
    assert!(with.unwrap() * 100 <= without.unwrap() * 101, "{with:?} against {without:?}");
}

#[test]
fn a_benchmark_on_constant_input_still_does_its_work() {
    let source = "
        static const int samples[24] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6, 2, 6, 4};
        static const int weights[24] = {2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5, 9, 0, 4, 5, 2, 3, 5, 3, 6, 0, 2, 8};
        volatile int result;
        int main(void) {
            for (int repeat = 0; repeat < 1000; repeat++) {
                int sum = result;
                for (int i = 0; i < 24; i++) sum += samples[i] * weights[i];
                result = sum;
            }
            return result != 528000;
        }";
    let multiplies_and_adds = 1000 * 24 * 2;
    assert!(Scratch::with(&[("repeat.c", source)]).cycles("run repeat.c") > multiplies_and_adds);
}
