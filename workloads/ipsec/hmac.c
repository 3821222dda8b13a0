/* HMAC (RFC 2104) over SHA-1 (FIPS 180-4). */
#include "hmac.h"
#include <string.h>

static inline uint32_t rotl(uint32_t x, int n) { return x << n | x >> (32 - n); }

#define CHOOSE(b, c, d) ((d ^ (b & (c ^ d))) + 0x5a827999)
#define PARITY(b, c, d) ((b ^ c ^ d) + 0x6ed9eba1)
#define MAJORITY(b, c, d) (((b & c) | (d & (b | c))) + 0x8f1bbcdc)
#define LAST(b, c, d) ((b ^ c ^ d) + 0xca62c1d6)
#define STEP(F, a, b, c, d, e, i) e += rotl(a, 5) + F(b, c, d) + w[i], b = rotl(b, 30)
#define TWENTY(F, first)                          \
    for (int i = first; i < first + 20; i += 5) { \
        STEP(F, a, b, c, d, e, i);                \
        STEP(F, e, a, b, c, d, i + 1);            \
        STEP(F, d, e, a, b, c, i + 2);            \
        STEP(F, c, d, e, a, b, i + 3);            \
        STEP(F, b, c, d, e, a, i + 4);            \
    }

static void sha1_block(uint32_t state[5], const uint8_t *block) {
    uint32_t w[80], a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (int i = 0; i < 16; i++) w[i] = get_word(block + 4 * i);
    for (int i = 16; i < 80; i++) w[i] = rotl(w[i - 3] ^ w[i - 8] ^ w[i - 14] ^ w[i - 16], 1);
    TWENTY(CHOOSE, 0)
    TWENTY(PARITY, 20)
    TWENTY(MAJORITY, 40)
    TWENTY(LAST, 60)
    state[0] += a, state[1] += b, state[2] += c, state[3] += d, state[4] += e;
}

/* Hashes `message` to its end, after the one block that `start` has taken in. */
static void sha1_finish(const uint32_t start[5], const uint8_t *message, size_t length, uint32_t digest[5]) {
    uint8_t tail[128] = {0};
    size_t rest = length % 64, end = rest < 56 ? 64 : 128;
    memcpy(digest, start, 20);
    for (size_t at = 0; at + 64 <= length; at += 64) sha1_block(digest, message + at);
    memcpy(tail, message + length - rest, rest);
    tail[rest] = 0x80;
    put_word(tail + end - 4, 8 * (64 + length));
    for (size_t at = 0; at < end; at += 64) sha1_block(digest, tail + at);
}

static void sha1_start(uint32_t state[5], const uint8_t *key, uint8_t pad) {
    static const uint32_t initial[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    uint8_t block[64];
    for (int i = 0; i < 64; i++) block[i] = pad ^ (i < HMAC_KEY_BYTES ? key[i] : 0);
    memcpy(state, initial, sizeof initial);
    sha1_block(state, block);
}

void hmac_set_key(struct hmac *mac, const uint8_t key[HMAC_KEY_BYTES]) {
    sha1_start(mac->inner, key, 0x36);
    sha1_start(mac->outer, key, 0x5c);
}

void hmac_sha1(const struct hmac *mac, const uint8_t *message, size_t length, uint32_t digest[5]) {
    uint8_t inner[20];
    sha1_finish(mac->inner, message, length, digest);
    for (int i = 0; i < 5; i++) put_word(inner + 4 * i, digest[i]);
    sha1_finish(mac->outer, inner, sizeof inner, digest);
}
