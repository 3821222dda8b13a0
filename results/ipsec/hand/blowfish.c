/* Blowfish on the coprocessor. It holds one key at a time. The key schedule stays in software. */
#define blowfish_encrypt_cbc software_encrypt_cbc
#define blowfish_decrypt_cbc software_decrypt_cbc
#include "../../../workloads/blowfish/blowfish.c"
#undef blowfish_encrypt_cbc
#undef blowfish_decrypt_cbc
#include "boxes.h"

uint32_t opsmith_round(uint32_t half, uint32_t other_half, uint32_t subkey);
void opsmith_set_subkey(uint32_t index, uint32_t word);

static const struct blowfish *loaded;

__attribute__((noinline)) static void load_key(const struct blowfish *cipher) {
    for (int i = 0; i < 18; i++) opsmith_set_subkey(i, cipher->p[i]);
    load_boxes(cipher->s);
    loaded = cipher;
}

#define TWO(i, step) r = opsmith_round(r, l, i), l = opsmith_round(l, r, i + step)
#define EIGHT(i, step) TWO(i, step), TWO(i + 2 * step, step), TWO(i + 4 * step, step), TWO(i + 6 * step, step)

void blowfish_encrypt_cbc(const struct blowfish *cipher, struct block chain, struct block *data, size_t count) {
    if (cipher != loaded) load_key(cipher);
    const uint32_t first = cipher->p[0], last = cipher->p[17];
    for (size_t i = 0; i < count; i++) {
        uint32_t l = data[i].left ^ chain.left ^ first, r = data[i].right ^ chain.right;
        EIGHT(1, 1), EIGHT(9, 1);
        data[i] = chain = (struct block){r ^ last, l};
    }
}

void blowfish_decrypt_cbc(const struct blowfish *cipher, struct block chain, struct block *data, size_t count) {
    if (cipher != loaded) load_key(cipher);
    const uint32_t first = cipher->p[17], last = cipher->p[0];
    for (size_t i = 0; i < count; i++) {
        struct block next = data[i];
        uint32_t l = next.left ^ first, r = next.right;
        EIGHT(16, -1), EIGHT(8, -1);
        data[i] = mix((struct block){r ^ last, l}, chain);
        chain = next;
    }
}
