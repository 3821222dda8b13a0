/* The sine of 30 degrees is one half, and the angle of each unit vector must be the angle that made it. */
#include "cordic.h"
#include <stdio.h>
#include <stdlib.h>

enum { ANGLES = 3072, TOLERANCE = 256 };

int main(void) {
    if (abs(cordic_unit_vector((1 << 30) / 3).y - (1 << 28)) > TOLERANCE) return puts("cordic: wrong sine"), 1;

    uint32_t digest = 0;
    for (uint32_t i = 0, seed = 1; i < ANGLES; i++) {
        int32_t angle = (int32_t)(seed = seed * 1664525 + 1013904223) >> 1;
        struct point point = cordic_unit_vector(angle);
        if (abs(cordic_angle(point) - angle) > TOLERANCE) return puts("cordic: wrong angle"), 1;
        digest = digest * 31 + point.x;
    }
    printf("cordic %08x\n", digest);
    return 0;
}
