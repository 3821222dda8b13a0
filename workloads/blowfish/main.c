/* Checks one of Eric Young's test vectors, then encrypts a buffer in layers and decrypts it again. */
#include "blowfish.h"
#include <stdio.h>
#include <string.h>

enum { BLOCKS = 256, LAYERS = 8 };

static const uint8_t key[8] = {0xfe, 0xdc, 0xba, 0x98, 0x76, 0x54, 0x32, 0x10};
static struct blowfish cipher;
static struct block plain[BLOCKS], data[BLOCKS];

int main(void) {
    struct block example = {0x01234567, 0x89abcdef};
    blowfish_set_key(&cipher, key, sizeof key);
    blowfish_encrypt_cbc(&cipher, (struct block){0, 0}, &example, 1);
    if (example.left != 0x0aceab0f || example.right != 0xc6a0a28d) return puts("blowfish: wrong test vector"), 1;

    for (uint32_t i = 0; i < BLOCKS; i++) plain[i] = (struct block){i * 0x9e3779b9, i};
    memcpy(data, plain, sizeof data);
    for (int layer = 0; layer < LAYERS; layer++) blowfish_encrypt_cbc(&cipher, example, data, BLOCKS);
    struct block last = data[BLOCKS - 1];
    for (int layer = 0; layer < LAYERS; layer++) blowfish_decrypt_cbc(&cipher, example, data, BLOCKS);
    if (memcmp(data, plain, sizeof data)) return puts("blowfish: decryption differs"), 1;
    printf("blowfish %08x%08x\n", last.left, last.right);
    return 0;
}
