/* Each store of a float might, without an alias analysis, change a row pointer or the grid's size. */
#include "stencil.h"

void diffuse(const struct grid *from, struct grid *to, float rate) {
    float kept = 1 - 4 * rate;
    for (int y = 1; y < from->height - 1; y++) {
        for (int x = 1; x < from->width - 1; x++) {
            float vertical = from->rows[y - 1][x] + from->rows[y + 1][x];
            float horizontal = from->rows[y][x - 1] + from->rows[y][x + 1];
            to->rows[y][x] = kept * from->rows[y][x] + rate * (vertical + horizontal);
        }
    }
}
