/* Checks NIST's digest of the empty message, then hashes a buffer that each digest feeds back into. */
#include "keccak.h"
#include <stdio.h>
#include <string.h>

enum { LANES = 128, PASSES = 16 };

static const uint8_t empty_digest[] = "\xa7\xff\xc6\xf8\xbf\x1e\xd7\x66\x51\xc1\x47\x56\xa0\x61\xd6\x62"
                                      "\xf5\x80\xff\x4d\xe4\x3b\x49\xfa\x82\xd8\x0a\x4b\x80\xf8\x43\x4a";
static uint64_t buffer[LANES];

int main(void) {
    sha3_256(buffer, 0, buffer);
    if (memcmp(buffer, empty_digest, 32)) return puts("keccak: wrong test vector"), 1;

    for (int pass = 0; pass < PASSES; pass++) sha3_256(buffer, LANES, buffer + 4 * pass);
    printf("keccak %016llx\n", (unsigned long long)buffer[4 * (PASSES - 1)]);
    return 0;
}
