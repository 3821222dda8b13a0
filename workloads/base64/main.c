/* Checks RFC 4648's example, then passes a buffer back and forth. It must come back unchanged. */
#include "base64.h"
#include <stdio.h>
#include <string.h>

enum { GROUPS = 1024, PASSES = 32 };

static uint32_t original[GROUPS * 3 / 4];
static _Alignas(4) uint8_t bytes[3 * GROUPS], text[4 * GROUPS];

int main(void) {
    base64_encode((const uint8_t *)"foobar", text, 2);
    if (memcmp(text, "Zm9vYmFy", 8) || base64_decode((const uint8_t *)"Zm9?", bytes, 1))
        return puts("base64: wrong test vector"), 1;

    for (uint32_t i = 0, seed = 1; i < GROUPS * 3 / 4; i++) original[i] = seed = seed * 1664525 + 1013904223;
    memcpy(bytes, original, sizeof bytes);
    int valid = 1;
    for (int pass = 0; pass < PASSES; pass++) {
        base64_encode(bytes, text, GROUPS);
        valid &= base64_decode(text, bytes, GROUPS);
    }
    if (!valid || memcmp(bytes, original, sizeof bytes)) return puts("base64: decoding differs"), 1;
    printf("base64 %.16s\n", (const char *)text + sizeof text - 16);
    return 0;
}
