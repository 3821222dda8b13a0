/* On the paraboloid x^2 + y^2 every step adds 4 x rate to each cell that the border has not yet reached. */
#include "stencil.h"
#include <stdio.h>

enum { SIDE = 32, STEPS = 8 };

static const float rate = 0.2f;
static float cells[2][SIDE][SIDE], *rows[2][SIDE];

int main(void) {
    struct grid grids[2] = {{SIDE, SIDE, rows[0]}, {SIDE, SIDE, rows[1]}};
    for (int y = 0; y < SIDE; y++) {
        rows[0][y] = cells[0][y], rows[1][y] = cells[1][y];
        for (int x = 0; x < SIDE; x++) cells[0][y][x] = cells[1][y][x] = x * x + y * y;
    }
    for (int step = 0; step < STEPS; step++) diffuse(&grids[step & 1], &grids[~step & 1], rate);

    unsigned digest = 0;
    for (int i = 0; i < SIDE; i++) {
        int hundredths = cells[STEPS & 1][i][i] * 100 + 0.5f, rise = hundredths - 200 * i * i;
        if (i > STEPS && i < SIDE - 1 - STEPS && rise != (int)(400 * rate * STEPS + 0.5f))
            return puts("stencil: wrong temperature"), 1;
        digest = digest * 31 + hundredths;
    }
    printf("stencil %08x\n", digest);
    return 0;
}
