#include <stddef.h>
#include <stdint.h>

enum { HMAC_KEY_BYTES = 20 };

/* SHA-1's state after each of the two padded keys. */
struct hmac {
    uint32_t inner[5], outer[5];
};

void hmac_set_key(struct hmac *mac, const uint8_t key[HMAC_KEY_BYTES]);
void hmac_sha1(const struct hmac *mac, const uint8_t *message, size_t length, uint32_t digest[5]);

static inline uint32_t get_word(const uint8_t *p) { return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }

static inline void put_word(uint8_t *p, uint32_t x) { p[0] = x >> 24, p[1] = x >> 16, p[2] = x >> 8, p[3] = x; }
