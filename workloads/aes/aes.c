/* AES-128 encryption (FIPS 197) by table look-up, as the Rijndael proposal gives it for 32-bit machines. */
#include "aes.h"
#include "tables.h"

static inline uint32_t load(const uint8_t *p) { return p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24; }

static inline void store(uint8_t *p, uint32_t x) { p[0] = x, p[1] = x >> 8, p[2] = x >> 16, p[3] = x >> 24; }

/* A column of a middle round, from the four columns that ShiftRows draws on. */
static inline uint32_t column(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return mixed[0][a & 255] ^ mixed[1][b >> 8 & 255] ^ mixed[2][c >> 16 & 255] ^ mixed[3][d >> 24];
}

static inline uint32_t last_column(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return sbox[a & 255] | sbox[b >> 8 & 255] << 8 | sbox[c >> 16 & 255] << 16 | (uint32_t)sbox[d >> 24] << 24;
}

void aes_set_key(struct aes *cipher, const uint8_t key[16]) {
    uint32_t *k = cipher->round_keys, constant = 1;
    for (int i = 0; i < 4; i++) k[i] = load(key + 4 * i);
    for (int round = 0; round < AES_ROUNDS; round++, k += 4) {
        uint32_t turned = k[3] >> 8 | k[3] << 24;
        k[4] = k[0] ^ last_column(turned, turned, turned, turned) ^ constant;
        k[5] = k[1] ^ k[4];
        k[6] = k[2] ^ k[5];
        k[7] = k[3] ^ k[6];
        constant = constant << 1 ^ (constant >> 7) * 0x11b;
    }
}

#define ROUND(out, in, COLUMN, round)                               \
    out##0 = COLUMN(in##0, in##1, in##2, in##3) ^ k[4 * round + 0]; \
    out##1 = COLUMN(in##1, in##2, in##3, in##0) ^ k[4 * round + 1]; \
    out##2 = COLUMN(in##2, in##3, in##0, in##1) ^ k[4 * round + 2]; \
    out##3 = COLUMN(in##3, in##0, in##1, in##2) ^ k[4 * round + 3]

void aes_encrypt_cbc(const struct aes *cipher, const uint8_t vector[AES_BLOCK], uint8_t *data, size_t blocks) {
    const uint32_t *k = cipher->round_keys;
    uint32_t s0 = load(vector), s1 = load(vector + 4), s2 = load(vector + 8), s3 = load(vector + 12);
    uint32_t t0, t1, t2, t3;
    for (; blocks; blocks--, data += AES_BLOCK) {
        s0 ^= load(data) ^ k[0], s1 ^= load(data + 4) ^ k[1];
        s2 ^= load(data + 8) ^ k[2], s3 ^= load(data + 12) ^ k[3];
        ROUND(t, s, column, 1);
        ROUND(s, t, column, 2);
        ROUND(t, s, column, 3);
        ROUND(s, t, column, 4);
        ROUND(t, s, column, 5);
        ROUND(s, t, column, 6);
        ROUND(t, s, column, 7);
        ROUND(s, t, column, 8);
        ROUND(t, s, column, 9);
        ROUND(s, t, last_column, 10);
        store(data, s0), store(data + 4, s1), store(data + 8, s2), store(data + 12, s3);
    }
}
