/* Exhaustive block matching, the inner loop of a video encoder. */
#include "sad.h"
#include <stdlib.h>

#define DIFFERENCE(i) abs(a[i] - b[i])
#define FOUR(i) (DIFFERENCE(i) + DIFFERENCE(i + 1) + DIFFERENCE(i + 2) + DIFFERENCE(i + 3))

static unsigned block_difference(const uint8_t *a, const uint8_t *b, int stride) {
    unsigned sum = 0;
    for (int y = 0; y < BLOCK; y++, a += stride, b += stride) sum += FOUR(0) + FOUR(4) + FOUR(8) + FOUR(12);
    return sum;
}

struct motion search(const uint8_t *current, const uint8_t *reference, int stride) {
    struct motion best = {0, 0, -1u};
    for (int y = -RANGE; y <= RANGE; y++) {
        for (int x = -RANGE; x <= RANGE; x++) {
            unsigned cost = block_difference(current, reference + y * stride + x, stride);
            if (cost < best.cost) best = (struct motion){x, y, cost};
        }
    }
    return best;
}
