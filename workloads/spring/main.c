/* The integrator is symplectic, so the energy must stay within a percent of where it began. */
#include "spring.h"
#include <stdio.h>

enum { STEPS = 1024 };

static struct vector positions[2] = {{1, 0.3f, -0.7f}, {-0.4f, 1.1f, 0.2f}};
static struct vector velocities[2] = {{0.1f, -0.6f, 0.9f}, {0.5f, 0.2f, -0.3f}};
static struct body bodies[2] = {{positions, velocities, 0.7f, 0}, {positions + 1, velocities + 1, 0.3f, 0}};
static const struct spring spring = {bodies, bodies + 1, 2.3f};

static float squared(struct vector v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

static int energy_in_thousandths(void) {
    struct vector a = positions[0], b = positions[1], stretch = {a.x - b.x, a.y - b.y, a.z - b.z};
    float kinetic = squared(velocities[0]) / bodies[0].inverse_mass + squared(velocities[1]) / bodies[1].inverse_mass;
    return 500 * (kinetic + spring.stiffness * squared(stretch));
}

int main(void) {
    int before = energy_in_thousandths();
    for (int step = 0; step < STEPS; step++) spring_step(&spring, 0.005f);
    int after = energy_in_thousandths();
    printf("spring %d %d at %d\n", before, after, (int)(1e5f * positions[0].x));
    return 100 * __builtin_abs(after - before) > before || bodies[1].steps != STEPS;
}
