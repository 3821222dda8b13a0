/* Aumasson and Bernstein's SipHash-2-4: 64-bit additions and rotations, here on a 32-bit machine. */
#include "siphash.h"

static inline uint64_t rotl(uint64_t x, int n) { return x << n | x >> (64 - n); }
static inline uint32_t load32(const uint8_t *p) { return p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24; }

#define ROUND()                                          \
    v0 += v1, v1 = rotl(v1, 13) ^ v0, v0 = rotl(v0, 32); \
    v2 += v3, v3 = rotl(v3, 16) ^ v2;                    \
    v0 += v3, v3 = rotl(v3, 21) ^ v0;                    \
    v2 += v1, v1 = rotl(v1, 17) ^ v2, v2 = rotl(v2, 32)

#define ABSORB(word) \
    v3 ^= word;      \
    ROUND();         \
    ROUND();         \
    v0 ^= word

uint64_t siphash(const uint64_t key[2], const uint8_t *message, size_t length) {
    uint64_t v0 = key[0] ^ 0x736f6d6570736575, v1 = key[1] ^ 0x646f72616e646f6d;
    uint64_t v2 = key[0] ^ 0x6c7967656e657261, v3 = key[1] ^ 0x7465646279746573;
    for (size_t words = length / 8; words; words--, message += 8) {
        uint64_t word = load32(message) | (uint64_t)load32(message + 4) << 32;
        ABSORB(word);
    }
    uint64_t last = 0;
    for (size_t rest = length % 8; rest; rest--) last = last << 8 | message[rest - 1];
    last |= (uint64_t)length << 56;
    ABSORB(last);

    v2 ^= 0xff;
    for (int round = 0; round < 4; round++) {
        ROUND();
    }
    return v0 ^ v1 ^ v2 ^ v3;
}
