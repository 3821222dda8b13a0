// Prints a checksum of what each instruction of mixed.toml gives. It needs no C library if FREESTANDING is defined.
#include "opsmith.h"

static uint32_t state = 1;
static int16_t halves[16] = {1, -2, 300, -400, 5, 6, -7, 8, 9, 10, 11, -12, 13, 14, 15, -32768};

static uint32_t next(void) {
    state = state * 1664525 + 1013904223;
    return state & 0x300 ? state ^ state >> 15 : (uint32_t)((int32_t)state >> 29);
}

static uint32_t checksum(void) {
    uint32_t sum = 0, base = (uint32_t)(uintptr_t)halves;
    for (int round = 0; round < 200; round++) {
        uint32_t a = next(), b = next(), c = next(), three[3];
        opsmith_wide(a, b, c, sum, three);
        uint64_t values[] = {
            opsmith_sig0(a),         opsmith_butterfly(a, b), opsmith_mix(a, b, c),        opsmith_carry(a, b, c),
            opsmith_substitute(a, b), opsmith_clamp(a, b),     opsmith_count(a, b),         opsmith_choose(a, b),
            opsmith_turn(a, b, 19),  opsmith_offset(a, -1020), opsmith_mac(a, b, c),        opsmith_dot(a, b),
            opsmith_scale(a),        opsmith_fetch(base, b & 15), three[0] + 3 * three[1] + 5 * three[2],
        };
        for (unsigned i = 0; i < sizeof values / sizeof *values; i++) sum = sum * 31 + values[i] + 7 * (values[i] >> 32);
        sum += opsmith_bump(base + (a & 31), c) - base;
    }
    return sum;
}

#ifdef FREESTANDING
static void system_call(long number, long first, void *second, long third) {
    register long a0 __asm__("a0") = first, a1 __asm__("a1") = (long)second, a2 __asm__("a2") = third, a7 __asm__("a7") = number;
    __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a7) : "memory");
}

void _start(void) {
    char text[8];
    uint32_t sum = checksum();
    for (int i = 0; i < 8; i++) text[i] = "0123456789abcdef"[sum >> (28 - 4 * i) & 15];
    system_call(64, 1, text, 8);
    system_call(93, 0, 0, 0);
}
#else
#include <stdio.h>

int main(void) { printf("%08x", (unsigned)checksum()); }
#endif
