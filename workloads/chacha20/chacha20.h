#include <stddef.h>
#include <stdint.h>

struct chacha20 {
    uint32_t key[8];
    uint32_t counter;
    uint32_t nonce[3];
};

/* Encrypts or decrypts blocks of sixteen little-endian words in place. */
void chacha20_xor(struct chacha20 *cipher, uint32_t *data, size_t blocks);
