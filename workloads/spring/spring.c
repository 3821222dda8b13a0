/* A semi-implicit Euler step. There is no loop to pipeline: all that an alias analysis can save are the
   pointers that would be loaded again after each store of a float. */
#include "spring.h"

#define STEP_AXIS(axis)                                                                            \
    impulse = pull * (spring->second->position->axis - spring->first->position->axis);             \
    spring->first->velocity->axis += impulse * spring->first->inverse_mass;                        \
    spring->second->velocity->axis -= impulse * spring->second->inverse_mass;                      \
    spring->first->position->axis += interval * spring->first->velocity->axis;                     \
    spring->second->position->axis += interval * spring->second->velocity->axis

void spring_step(const struct spring *spring, float interval) {
    float pull = spring->stiffness * interval, impulse;
    STEP_AXIS(x);
    STEP_AXIS(y);
    STEP_AXIS(z);
    spring->first->steps++;
    spring->second->steps++;
}
