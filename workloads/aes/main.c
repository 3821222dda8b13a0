/* Checks the CBC example of NIST SP 800-38A, then encrypts a buffer in layers. */
#include "aes.h"
#include <stdio.h>
#include <string.h>

enum { BLOCKS = 128, LAYERS = 16 };

static const uint8_t key[] = "\x2b\x7e\x15\x16\x28\xae\xd2\xa6\xab\xf7\x15\x88\x09\xcf\x4f\x3c";
static const uint8_t vector[AES_BLOCK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static const uint8_t plain[] = "\x6b\xc1\xbe\xe2\x2e\x40\x9f\x96\xe9\x3d\x7e\x11\x73\x93\x17\x2a"
                               "\xae\x2d\x8a\x57\x1e\x03\xac\x9c\x9e\xb7\x6f\xac\x45\xaf\x8e\x51";
static const uint8_t secret[] = "\x76\x49\xab\xac\x81\x19\xb2\x46\xce\xe9\x8e\x9b\x12\xe9\x19\x7d"
                                "\x50\x86\xcb\x9b\x50\x72\x19\xee\x95\xdb\x11\x3a\x91\x76\x78\xb2";
static uint8_t data[BLOCKS * AES_BLOCK];

int main(void) {
    struct aes cipher;
    aes_set_key(&cipher, key);
    memcpy(data, plain, 2 * AES_BLOCK);
    aes_encrypt_cbc(&cipher, vector, data, 2);
    if (memcmp(data, secret, 2 * AES_BLOCK)) return puts("aes: wrong test vector"), 1;

    for (int layer = 0; layer < LAYERS; layer++) aes_encrypt_cbc(&cipher, vector, data, BLOCKS);
    uint32_t last[2];
    memcpy(last, data + sizeof data - sizeof last, sizeof last);
    printf("aes %08x%08x\n", last[0], last[1]);
    return 0;
}
