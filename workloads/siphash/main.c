/* Checks the example in the SipHash paper, then hashes messages of up to 127 bytes, each hash keying the next. */
#include "siphash.h"
#include <stdio.h>

enum { LONGEST = 128, MESSAGES = 2048 };

int main(void) {
    uint64_t key[2] = {0x0706050403020100, 0x0f0e0d0c0b0a0908};
    uint8_t message[LONGEST];
    for (int i = 0; i < LONGEST; i++) message[i] = i;
    if (siphash(key, message, 15) != 0xa129ca6149be45e5) return puts("siphash: wrong test vector"), 1;

    for (int i = 0; i < MESSAGES; i++) key[0] = siphash(key, message, i % LONGEST);
    printf("siphash %016llx\n", (unsigned long long)key[0]);
    return 0;
}
