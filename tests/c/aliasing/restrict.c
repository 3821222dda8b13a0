/* `restrict` that holds only within one call, while the calls of a loop feed each other. */
#include "../check.h"

static inline void step(int *restrict to, const int *restrict from) { *to = *from + 1; }
APART void chain(int *to, const int *from, int count) {
    for (int i = 0; i < count; i++) step(to + i, from + i);
}

static inline void row(int *restrict to, const int *restrict from, int length) {
    for (int i = 0; i < length; i++) to[i] = from[i] + from[0];
}
APART void rows(int *to, const int *from, int length, int count) {
    for (int i = 0; i < count; i++) row(to + i * length, from + i * length, length);
}

void move(int *restrict to, const int *restrict from) { *to = *from * 2; }
APART void swap_roles(int *a, int *b, int count) {
    while (count--) move(a, b), move(b, a);
}

int main(void) {
    int cells[40] = {1};
    chain(hide(cells + 1), hide(&cells[0]), hide(20));
    CHECK(cells[20] == 21);
    rows(hide(cells + 2), hide(&cells[0]), hide(2), hide(10));
    CHECK(cells[20] == 1024 && cells[21] == 1025);
    swap_roles(hide(&cells[1]), hide(&cells[0]), hide(5));
    CHECK(cells[0] == 1024 && cells[1] == 512);
}
