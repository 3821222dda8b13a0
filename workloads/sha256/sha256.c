/* SHA-256 (FIPS 180-4), sixteen rounds at a time over a circular message schedule. */
#include "sha256.h"
#include <string.h>

static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static inline uint32_t rotr(uint32_t x, int n) { return x >> n | x << (32 - n); }
static inline uint32_t sum0(uint32_t x) { return rotr(x, 2) ^ rotr(x, 13) ^ rotr(x, 22); }
static inline uint32_t sum1(uint32_t x) { return rotr(x, 6) ^ rotr(x, 11) ^ rotr(x, 25); }
static inline uint32_t sigma0(uint32_t x) { return rotr(x, 7) ^ rotr(x, 18) ^ x >> 3; }
static inline uint32_t sigma1(uint32_t x) { return rotr(x, 17) ^ rotr(x, 19) ^ x >> 10; }
static inline uint32_t choose(uint32_t x, uint32_t y, uint32_t z) { return z ^ (x & (y ^ z)); }
static inline uint32_t majority(uint32_t x, uint32_t y, uint32_t z) { return y ^ ((x ^ y) & (y ^ z)); }

static inline uint32_t load_big_endian(const uint8_t *p) {
    return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3];
}

#define LOAD(i) (w[i] = load_big_endian(block + 4 * (i)))
#define EXPAND(i) (w[i] += sigma1(w[((i) + 14) & 15]) + w[((i) + 9) & 15] + sigma0(w[((i) + 1) & 15]))

#define ROUND(a, b, c, d, e, f, g, h, i, WORD)       \
    h += sum1(e) + choose(e, f, g) + k[i] + WORD(i); \
    d += h;                                          \
    h += sum0(a) + majority(a, b, c)

#define EIGHT_ROUNDS(i, WORD)                   \
    ROUND(a, b, c, d, e, f, g, h, i + 0, WORD); \
    ROUND(h, a, b, c, d, e, f, g, i + 1, WORD); \
    ROUND(g, h, a, b, c, d, e, f, i + 2, WORD); \
    ROUND(f, g, h, a, b, c, d, e, i + 3, WORD); \
    ROUND(e, f, g, h, a, b, c, d, i + 4, WORD); \
    ROUND(d, e, f, g, h, a, b, c, i + 5, WORD); \
    ROUND(c, d, e, f, g, h, a, b, i + 6, WORD); \
    ROUND(b, c, d, e, f, g, h, a, i + 7, WORD)

static void compress(uint32_t state[8], const uint8_t *block) {
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    uint32_t w[16];
    const uint32_t *k = round_constants;

    EIGHT_ROUNDS(0, LOAD);
    EIGHT_ROUNDS(8, LOAD);
    for (k += 16; k != round_constants + 64; k += 16) {
        EIGHT_ROUNDS(0, EXPAND);
        EIGHT_ROUNDS(8, EXPAND);
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

void sha256(const uint8_t *message, size_t length, uint32_t digest[8]) {
    static const uint32_t initial[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                        0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    size_t rest = length % 64, whole = length - rest, padded = rest < 56 ? 64 : 128;
    uint8_t tail[128] = {0};

    memcpy(digest, initial, sizeof initial);
    for (size_t at = 0; at < whole; at += 64) compress(digest, message + at);
    memcpy(tail, message + whole, rest);
    tail[rest] = 0x80;
    for (uint64_t bits = (uint64_t)length * 8, at = padded; bits; bits >>= 8) tail[--at] = bits;
    for (size_t at = 0; at < padded; at += 64) compress(digest, tail + at);
}
