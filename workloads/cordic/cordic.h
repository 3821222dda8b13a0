#include <stdint.h>

/* Coordinates have 29 bits after the point. A whole turn is 2^32. */
struct point {
    int32_t x, y;
};

/* Both serve the right half of the plane. */
struct point cordic_unit_vector(int32_t angle);
int32_t cordic_angle(struct point point);
