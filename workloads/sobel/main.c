/* Takes the edges of the edges of a noisy image, and checks a diagonal of the last against the 3x3 masks. */
#include "sobel.h"
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 64, PASSES = 16 };

static const int mask[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
static uint8_t images[2][SIDE * SIDE];

static int by_masks(const uint8_t *corner) {
    int across = 0, down = 0;
    for (int y = 0; y < 3; y++) {
        for (int x = 0; x < 3; x++) {
            across += mask[y][x] * corner[y * SIDE + x];
            down += mask[x][y] * corner[y * SIDE + x];
        }
    }
    int strength = (abs(across) + abs(down)) / 4;
    return strength < 255 ? strength : 255;
}

int main(void) {
    for (uint32_t i = 0, seed = 1; i < SIDE * SIDE; i++) images[0][i] = (seed = seed * 1664525 + 1013904223) >> 24;
    for (int pass = 0; pass < PASSES; pass++) sobel(images[pass & 1], images[~pass & 1], SIDE, SIDE);

    uint32_t digest = 0;
    for (int i = 1; i < SIDE - 1; i++) {
        int found = images[PASSES & 1][i * (SIDE + 1)];
        if (found != by_masks(images[~PASSES & 1] + (i - 1) * (SIDE + 1))) return puts("sobel: wrong strength"), 1;
        digest = digest * 31 + found;
    }
    printf("sobel %08x\n", digest);
    return 0;
}
