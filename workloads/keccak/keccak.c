/* Keccak-f[1600] (FIPS 202). A round goes from one state to another a row at a time. */
#include "keccak.h"
#include <string.h>

enum { ROUNDS = 24, RATE = 17 };

static const uint64_t round_constants[ROUNDS] = {
    0x0000000000000001, 0x0000000000008082, 0x800000000000808a, 0x8000000080008000,
    0x000000000000808b, 0x0000000080000001, 0x8000000080008081, 0x8000000000008009,
    0x000000000000008a, 0x0000000000000088, 0x0000000080008009, 0x000000008000000a,
    0x000000008000808b, 0x800000000000008b, 0x8000000000008089, 0x8000000000008003,
    0x8000000000008002, 0x8000000000000080, 0x000000000000800a, 0x800000008000000a,
    0x8000000080008081, 0x8000000000008080, 0x0000000080000001, 0x8000000080008008,
};

static inline uint64_t rotl(uint64_t x, int n) { return x << n | x >> (-n & 63); }

#define PARITY(x) (in[x] ^ in[x + 5] ^ in[x + 10] ^ in[x + 15] ^ in[x + 20])

/* A lane after theta and rho. */
#define LANE(i, turn) rotl(in[i] ^ d[i % 5], turn)

/* chi over the five lanes that pi brings to a row. */
static inline void row(uint64_t *out, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) {
    out[0] = a ^ (~b & c);
    out[1] = b ^ (~c & d);
    out[2] = c ^ (~d & e);
    out[3] = d ^ (~e & a);
    out[4] = e ^ (~a & b);
}

static void keccak_round(const uint64_t *restrict in, uint64_t *restrict out, uint64_t constant) {
    uint64_t c0 = PARITY(0), c1 = PARITY(1), c2 = PARITY(2), c3 = PARITY(3), c4 = PARITY(4);
    uint64_t d[5] = {c4 ^ rotl(c1, 1), c0 ^ rotl(c2, 1), c1 ^ rotl(c3, 1), c2 ^ rotl(c4, 1), c3 ^ rotl(c0, 1)};
    row(out, LANE(0, 0), LANE(6, 44), LANE(12, 43), LANE(18, 21), LANE(24, 14));
    out[0] ^= constant;
    row(out + 5, LANE(3, 28), LANE(9, 20), LANE(10, 3), LANE(16, 45), LANE(22, 61));
    row(out + 10, LANE(1, 1), LANE(7, 6), LANE(13, 25), LANE(19, 8), LANE(20, 18));
    row(out + 15, LANE(4, 27), LANE(5, 36), LANE(11, 10), LANE(17, 15), LANE(23, 56));
    row(out + 20, LANE(2, 62), LANE(8, 55), LANE(14, 39), LANE(15, 41), LANE(21, 2));
}

static void permute(uint64_t state[25]) {
    uint64_t other[25];
    for (int round = 0; round < ROUNDS; round += 2) {
        keccak_round(state, other, round_constants[round]);
        keccak_round(other, state, round_constants[round + 1]);
    }
}

void sha3_256(const uint64_t *message, size_t lanes, uint64_t digest[4]) {
    uint64_t state[25] = {0};
    size_t at = 0;
    while (lanes--) {
        state[at] ^= *message++;
        if (++at == RATE) permute(state), at = 0;
    }
    state[at] ^= 6;
    state[RATE - 1] ^= 1ull << 63;
    permute(state);
    memcpy(digest, state, 4 * sizeof *state);
}
