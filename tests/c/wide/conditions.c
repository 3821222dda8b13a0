/* Conditions that live long: across calls, around loops, as numbers, and more at once than there are predicates. */
#include <stdio.h>

static unsigned seed = 7, cells[64];

__attribute__((noinline)) static unsigned next(void) { return (seed = seed * 1664525 + 1013904223) >> 8; }

#define EACH(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9)
#define DECIDE(n) int low##n = next() % 8 < n, odd##n = next() & 2;
#define USE(n) x = low##n ? x * 3 + n : x ^ x >> 3, x = odd##n ? x + cells[n] : x - i, x += low##n & (x > 99999);

__attribute__((noinline)) static unsigned many(unsigned x, unsigned count) {
    EACH(DECIDE)
    for (unsigned i = 0; i < count; i++) {
        EACH(USE)
        if (low3 & (x < 1u << 31)) cells[i % 64] = x;
    }
    return low5 ^ low6 ? x : next();
}

__attribute__((noinline)) static void clamp(unsigned *to, const unsigned *from, unsigned count, float limit) {
    for (unsigned i = 0; i < count; i++)
        if ((float)from[i] * limit < 1e9f && from[i] % 4 != 1) to[i] = from[i] * from[i] + i;
}

int main(void) {
    unsigned sum = 0;
    for (unsigned turn = 0; turn < 60; turn++) {
        sum += many(sum, turn);
        clamp(cells + turn % 2 * 32, cells + 32 - turn % 2 * 32, turn % 33, 0.4f);
    }
    printf("%08x\n", sum);
}
