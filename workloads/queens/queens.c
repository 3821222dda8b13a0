/* Backtracking with one mask for the columns and one for each direction of diagonal, after Richards.
   Mirror images are counted without being searched. */
#include "queens.h"
#include <stdint.h>

struct row {
    uint32_t untried, free_columns, left, right;
};

/* Counts the solutions whose first queen stands on one of the `first` squares. */
static unsigned search(uint32_t board, uint32_t first) {
    struct row stack[MAX_SIDE], *top = stack, row = {first, board, 0, 0};
    unsigned solutions = 0;
    for (;;) {
        while (row.untried) {
            uint32_t queen = row.untried & -row.untried;
            row.untried ^= queen;
            struct row next = {0, row.free_columns ^ queen, (row.left | queen) << 1, (row.right | queen) >> 1};
            next.untried = next.free_columns & ~(next.left | next.right);
            if (next.untried) *top++ = row, row = next;
            else solutions += !next.free_columns;
        }
        if (top == stack) return solutions;
        row = *--top;
    }
}

unsigned count_placements(int side) {
    uint32_t board = (1u << side) - 1, middle = 1u << side / 2;
    return 2 * search(board, middle - 1) + (side % 2 ? search(board, middle) : 0);
}
