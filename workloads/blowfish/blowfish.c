/* Schneier's Blowfish, with its sixteen rounds unrolled. */
#include "blowfish.h"
#include "pi.h"
#include <string.h>

static inline uint32_t feistel(const struct blowfish *c, uint32_t x) {
    return ((c->s[0][x >> 24] + c->s[1][x >> 16 & 255]) ^ c->s[2][x >> 8 & 255]) + c->s[3][x & 255];
}

#define FOUR_ROUNDS(i, step)                 \
    r ^= c->p[i] ^ feistel(c, l);            \
    l ^= c->p[i + step] ^ feistel(c, r);     \
    r ^= c->p[i + 2 * step] ^ feistel(c, l); \
    l ^= c->p[i + 3 * step] ^ feistel(c, r)

static struct block encrypt_block(const struct blowfish *c, struct block in) {
    uint32_t l = in.left ^ c->p[0], r = in.right;
    FOUR_ROUNDS(1, 1);
    FOUR_ROUNDS(5, 1);
    FOUR_ROUNDS(9, 1);
    FOUR_ROUNDS(13, 1);
    return (struct block){r ^ c->p[17], l};
}

static struct block decrypt_block(const struct blowfish *c, struct block in) {
    uint32_t l = in.left ^ c->p[17], r = in.right;
    FOUR_ROUNDS(16, -1);
    FOUR_ROUNDS(12, -1);
    FOUR_ROUNDS(8, -1);
    FOUR_ROUNDS(4, -1);
    return (struct block){r ^ c->p[0], l};
}

static struct block refill(struct blowfish *cipher, struct block running, uint32_t *words, int count) {
    for (int i = 0; i < count; i += 2) {
        running = encrypt_block(cipher, running);
        words[i] = running.left, words[i + 1] = running.right;
    }
    return running;
}

void blowfish_set_key(struct blowfish *cipher, const uint8_t *key, size_t length) {
    memcpy(cipher->s, initial_s, sizeof initial_s);
    for (size_t i = 0, at = 0; i < 18; i++) {
        uint32_t word = 0;
        for (int byte = 0; byte < 4; byte++) {
            word = word << 8 | key[at];
            if (++at == length) at = 0;
        }
        cipher->p[i] = initial_p[i] ^ word;
    }
    struct block running = refill(cipher, (struct block){0, 0}, cipher->p, 18);
    for (int box = 0; box < 4; box++) running = refill(cipher, running, cipher->s[box], 256);
}

static inline struct block mix(struct block a, struct block b) {
    return (struct block){a.left ^ b.left, a.right ^ b.right};
}

void blowfish_encrypt_cbc(const struct blowfish *cipher, struct block chain, struct block *data, size_t count) {
    for (size_t i = 0; i < count; i++) data[i] = chain = encrypt_block(cipher, mix(data[i], chain));
}

void blowfish_decrypt_cbc(const struct blowfish *cipher, struct block chain, struct block *data, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct block next = data[i];
        data[i] = mix(decrypt_block(cipher, next), chain);
        chain = next;
    }
}
