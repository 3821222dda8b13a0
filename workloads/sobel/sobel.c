/* The Sobel operator in its separable form: each column's smoothed value and slope are computed once. */
#include "sobel.h"
#include <stdlib.h>

struct column {
    int smoothed, slope;
};

static inline struct column column_at(const uint8_t *above, const uint8_t *row, const uint8_t *below, int x) {
    return (struct column){above[x] + 2 * row[x] + below[x], below[x] - above[x]};
}

void sobel(const uint8_t *restrict image, uint8_t *restrict edges, int width, int height) {
    for (int y = 1; y < height - 1; y++) {
        const uint8_t *row = image + y * width, *above = row - width, *below = row + width;
        struct column left = column_at(above, row, below, 0), middle = column_at(above, row, below, 1);
        for (int x = 1; x < width - 1; x++) {
            struct column right = column_at(above, row, below, x + 1);
            int across = right.smoothed - left.smoothed, down = left.slope + 2 * middle.slope + right.slope;
            int strength = (abs(across) + abs(down)) >> 2;
            edges[y * width + x] = strength > 255 ? 255 : strength;
            left = middle, middle = right;
        }
    }
}
