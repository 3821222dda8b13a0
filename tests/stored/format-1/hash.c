#include <stdint.h>
#include <stdio.h>

static uint32_t rotl(uint32_t x, int n) { return x << n | x >> (32 - n); }

uint32_t hash(const uint32_t *words, int count) {
    uint32_t h = 0x9747b28c;
    for (int i = 0; i < count; i++) {
        h ^= rotl(words[i] ^ words[i] >> 15, 7);
        h = rotl(h, 13) * 5 + 0xe6546b64;
    }
    return h;
}

int main(int argc, char **argv) {
    static uint32_t words[4096];
    for (int i = 0; i < 4096; i++) words[i] = i * i + argc;
    printf("%08x\n", hash(words, 4096));
    return 0;
}
