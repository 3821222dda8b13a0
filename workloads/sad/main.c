/* Moves four blocks of a frame by known offsets and adds noise. The search must find the offsets. */
#include "sad.h"
#include <stdio.h>

enum { SIDE = 2 * BLOCK + 2 * RANGE };

static const int offsets[4][2] = {{3, -5}, {-8, 8}, {0, 1}, {7, -2}};
static _Alignas(4) uint8_t reference[SIDE * SIDE], current[SIDE * SIDE];

int main(void) {
    uint32_t seed = 1, total = 0;
    for (int i = 0; i < SIDE * SIDE; i++) reference[i] = (seed = seed * 1664525 + 1013904223) >> 24;
    for (int block = 0; block < 4; block++) {
        int corner = (RANGE + block / 2 * BLOCK) * SIDE + RANGE + block % 2 * BLOCK;
        int x = offsets[block][0], y = offsets[block][1];
        for (int i = 0; i < BLOCK * BLOCK; i++) {
            int at = corner + i / BLOCK * SIDE + i % BLOCK;
            current[at] = reference[at + y * SIDE + x] ^ (seed = seed * 1664525 + 1013904223) >> 29;
        }
        struct motion found = search(current + corner, reference + corner, SIDE);
        if (found.x != x || found.y != y) return puts("sad: wrong motion"), 1;
        total += found.cost;
    }
    printf("sad %u\n", total);
    return 0;
}
