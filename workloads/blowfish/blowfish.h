#include <stddef.h>
#include <stdint.h>

struct blowfish {
    uint32_t p[18];
    uint32_t s[4][256];
};

struct block {
    uint32_t left, right;
};

void blowfish_set_key(struct blowfish *cipher, const uint8_t *key, size_t length);
void blowfish_encrypt_cbc(const struct blowfish *cipher, struct block chain, struct block *data, size_t count);
void blowfish_decrypt_cbc(const struct blowfish *cipher, struct block chain, struct block *data, size_t count);
