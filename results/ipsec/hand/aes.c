/* AES with its round tables in the coprocessor's S-boxes. */
#define aes_encrypt_cbc software_encrypt_cbc
#include "../../../workloads/aes/aes.c"
#undef aes_encrypt_cbc
#include "boxes.h"

uint32_t opsmith_low_pair(uint32_t a, uint32_t b), opsmith_high_pair(uint32_t c, uint32_t d);

/* The second lookup is issued while the first is in flight, and so are those of the next column. */
#define HALVES(n, a, b, c, d) uint32_t low##n = opsmith_low_pair(a, b), high##n = opsmith_high_pair(c, d)
#define KEYED(n) (low##n ^ high##n ^ key[n])

void aes_encrypt_cbc(const struct aes *cipher, const uint8_t vector[AES_BLOCK], uint8_t *data, size_t blocks) {
    const uint32_t *k = cipher->round_keys;
    uint32_t s0 = load(vector), s1 = load(vector + 4), s2 = load(vector + 8), s3 = load(vector + 12);
    load_boxes(mixed);
    for (; blocks; blocks--, data += AES_BLOCK) {
        uint32_t t0 = s0 ^ load(data) ^ k[0], t1 = s1 ^ load(data + 4) ^ k[1];
        uint32_t t2 = s2 ^ load(data + 8) ^ k[2], t3 = s3 ^ load(data + 12) ^ k[3];
        for (const uint32_t *key = k + 4; key < k + 4 * AES_ROUNDS; key += 4) {
            HALVES(0, t0, t1, t2, t3);
            HALVES(1, t1, t2, t3, t0);
            HALVES(2, t2, t3, t0, t1);
            HALVES(3, t3, t0, t1, t2);
            t0 = KEYED(0), t1 = KEYED(1), t2 = KEYED(2), t3 = KEYED(3);
        }
        ROUND(s, t, last_column, AES_ROUNDS);
        store(data, s0), store(data + 4, s1), store(data + 8, s2), store(data + 12, s3);
    }
}
