#include <stddef.h>
#include <stdint.h>

enum { AES_BLOCK = 16, AES_ROUNDS = 10 };

struct aes {
    uint32_t round_keys[4 * (AES_ROUNDS + 1)];
};

void aes_set_key(struct aes *cipher, const uint8_t key[16]);
void aes_encrypt_cbc(const struct aes *cipher, const uint8_t vector[AES_BLOCK], uint8_t *data, size_t blocks);
