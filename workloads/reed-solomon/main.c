/* Checks the QR code standard's example, then encodes random blocks and damages every other one. */
#include "reed_solomon.h"
#include <stdio.h>
#include <string.h>

enum { LENGTH = 255, PARITY = 16, BLOCKS = 24 };

static uint8_t block[LENGTH] = "\x10\x20\x0c\x56\x61\x80\xec\x11\xec\x11\xec\x11\xec\x11\xec\x11";

int main(void) {
    struct code code;
    code_prepare(&code, 10);
    code_encode(&code, block, 16);
    if (memcmp(block + 16, "\xa5\x24\xd4\xc1\xed\x36\xc7\x87\x2c\x55", 10))
        return puts("reed-solomon: wrong test vector"), 1;

    code_prepare(&code, PARITY);
    uint32_t digest = 0, seed = 1;
    for (int n = 0; n < BLOCKS; n++) {
        for (int i = 0; i < LENGTH - PARITY; i++) block[i] = (seed = seed * 1664525 + 1013904223) >> 24;
        code_encode(&code, block, LENGTH - PARITY);
        block[n] ^= n % 2;
        if (code_check(&code, block, LENGTH) != n % 2 * PARITY) return puts("reed-solomon: wrong syndromes"), 1;
        digest = digest * 31 + block[LENGTH - 1];
    }
    printf("reed-solomon %08x\n", digest);
    return 0;
}
