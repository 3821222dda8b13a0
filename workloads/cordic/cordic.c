/* Volder's CORDIC: rotation by shifts and additions, one bit of the result a step. */
#include "cordic.h"

/* The steps lengthen a vector, so the unit vector starts short by as much. */
enum { STEPS = 24, SHORT_UNIT = 326016437 };

/* arctan(2^-i). */
static const int32_t angles[STEPS] = {
    0x20000000, 0x12e4051e, 0x09fb385b, 0x051111d4, 0x028b0d43, 0x0145d7e1, 0x00a2f61e, 0x00517c55,
    0x0028be53, 0x00145f2f, 0x000a2f98, 0x000517cc, 0x00028be6, 0x000145f3, 0x0000a2fa, 0x0000517d,
    0x000028be, 0x0000145f, 0x00000a30, 0x00000518, 0x0000028c, 0x00000146, 0x000000a3, 0x00000051,
};

static inline void turn(struct point *p, int32_t *angle, int step, int clockwise) {
    int32_t dx = p->y >> step, dy = p->x >> step;
    if (clockwise) p->x += dx, p->y -= dy, *angle += angles[step];
    else p->x -= dx, p->y += dy, *angle -= angles[step];
}

struct point cordic_unit_vector(int32_t angle) {
    struct point point = {SHORT_UNIT, 0};
    for (int step = 0; step < STEPS; step++) turn(&point, &angle, step, angle < 0);
    return point;
}

int32_t cordic_angle(struct point point) {
    int32_t angle = 0;
    for (int step = 0; step < STEPS; step++) turn(&point, &angle, step, point.y >= 0);
    return angle;
}
