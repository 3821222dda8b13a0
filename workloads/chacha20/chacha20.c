/* Bernstein's ChaCha20, as RFC 8439 lays it out. */
#include "chacha20.h"
#include <string.h>

static inline uint32_t rotl(uint32_t x, int n) { return x << n | x >> (32 - n); }

#define QUARTER_ROUND(a, b, c, d)               \
    x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 16); \
    x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 12); \
    x[a] += x[b], x[d] = rotl(x[d] ^ x[a], 8);  \
    x[c] += x[d], x[b] = rotl(x[b] ^ x[c], 7)

#define OUTPUT(i) data[i] ^= x[i] + input[i]
#define OUTPUT_ROW(i) OUTPUT(i), OUTPUT(i + 1), OUTPUT(i + 2), OUTPUT(i + 3)

void chacha20_xor(struct chacha20 *cipher, uint32_t *data, size_t blocks) {
    uint32_t input[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, x[16];
    memcpy(input + 4, cipher, sizeof *cipher);
    for (; blocks; blocks--, data += 16, input[12]++) {
        memcpy(x, input, sizeof x);
        for (int round = 0; round < 20; round += 2) {
            QUARTER_ROUND(0, 4, 8, 12);
            QUARTER_ROUND(1, 5, 9, 13);
            QUARTER_ROUND(2, 6, 10, 14);
            QUARTER_ROUND(3, 7, 11, 15);
            QUARTER_ROUND(0, 5, 10, 15);
            QUARTER_ROUND(1, 6, 11, 12);
            QUARTER_ROUND(2, 7, 8, 13);
            QUARTER_ROUND(3, 4, 9, 14);
        }
        OUTPUT_ROW(0), OUTPUT_ROW(4), OUTPUT_ROW(8), OUTPUT_ROW(12);
    }
    cipher->counter = input[12];
}
