/* Checks the standard check value, then runs one CRC many times over a buffer. */
#include "crc32.h"
#include <stdio.h>

enum { WORDS = 1024, PASSES = 48 };

static uint32_t buffer[WORDS];

int main(void) {
    uint32_t crc = crc32(0, (const uint8_t *)"123456789", 9);
    if (crc != 0xcbf43926) return puts("crc32: wrong check value"), 1;

    for (uint32_t i = 0, seed = 1; i < WORDS; i++) buffer[i] = seed = seed * 1664525 + 1013904223;
    for (int pass = 0; pass < PASSES; pass++) crc = crc32(crc, (const uint8_t *)buffer, sizeof buffer);
    printf("crc32 %08x\n", crc);
    return 0;
}
