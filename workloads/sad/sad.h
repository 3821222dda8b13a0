#include <stdint.h>

enum { BLOCK = 16, RANGE = 8 };

struct motion {
    int x, y;
    unsigned cost;
};

/* Finds the offset from `reference`, up to RANGE each way, that matches the block at `current` best. */
struct motion search(const uint8_t *current, const uint8_t *reference, int stride);
