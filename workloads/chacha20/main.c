/* Checks the block of RFC 8439 section 2.3.2, then encrypts a buffer in layers. */
#include "chacha20.h"
#include <stdio.h>
#include <string.h>

enum { BLOCKS = 32, LAYERS = 32 };

static struct chacha20 cipher = {
    .key = {0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c, 0x13121110, 0x17161514, 0x1b1a1918, 0x1f1e1d1c},
    .counter = 1,
    .nonce = {0x09000000, 0x4a000000, 0},
};

static const uint32_t first_block[16] = {
    0xe4e7f110, 0x15593bd1, 0x1fdd0f50, 0xc47120a3, 0xc7f4d1c7, 0x0368c033, 0x9aaa2204, 0x4e6cd4c3,
    0x466482d2, 0x09aa9f07, 0x05d7c214, 0xa2028bd9, 0xd19c12b5, 0xb94e16de, 0xe883d0cb, 0x4e3c50a2,
};

static uint32_t data[BLOCKS * 16];

int main(void) {
    chacha20_xor(&cipher, data, 1);
    if (memcmp(data, first_block, sizeof first_block)) return puts("chacha20: wrong test vector"), 1;

    for (int layer = 0; layer < LAYERS; layer++) chacha20_xor(&cipher, data, BLOCKS);
    uint32_t digest = 0;
    for (int i = 0; i < BLOCKS * 16; i++) digest = digest * 31 + data[i];
    printf("chacha20 %08x\n", digest);
    return 0;
}
