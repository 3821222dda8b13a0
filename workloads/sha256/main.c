/* Checks FIPS 180-4's two-block example, then hashes a buffer that each digest feeds back into. */
#include "sha256.h"
#include <stdio.h>
#include <string.h>

enum { WORDS = 512, PASSES = 16 };

static const char example[] = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
static const uint32_t example_digest[8] = {0x248d6a61, 0xd20638b8, 0xe5c02693, 0x0c3e6039,
                                           0xa33ce459, 0x64ff2167, 0xf6ecedd4, 0x19db06c1};
static uint32_t buffer[WORDS];

int main(void) {
    uint32_t digest[8];
    sha256((const uint8_t *)example, sizeof example - 1, digest);
    if (memcmp(digest, example_digest, sizeof digest)) return puts("sha256: wrong test vector"), 1;

    for (uint32_t i = 0, seed = 1; i < WORDS; i++) buffer[i] = seed = seed * 1664525 + 1013904223;
    for (int pass = 0; pass < PASSES; pass++) {
        sha256((const uint8_t *)buffer, sizeof buffer, digest);
        memcpy(buffer, digest, sizeof digest);
    }
    printf("sha256 %08x%08x\n", digest[0], digest[7]);
    return 0;
}
