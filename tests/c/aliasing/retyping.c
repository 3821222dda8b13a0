/* Correct programs that use one cell with several types. */
#include "../check.h"
#include <stdint.h>
#include <string.h>

APART float retype(int *as_int, float *as_float, int *old) {
    *as_int += 1;
    *old = *as_int;
    *as_float = 2.0f;
    return *as_float;
}

APART void convert(const int *from, float *to, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}

APART void last_wins(int *as_int, float *as_float, int count) {
    for (int i = 0; i < count; i++) *as_int = i, as_float[i] = 1.5f;
}

APART uint32_t copied(float *value, uint32_t *bits) {
    *bits = 0;
    *value = 1.0f;
    memcpy(bits, value, sizeof *bits);
    return *bits;
}

union either { float real; uint32_t bits; };
APART uint32_t through_union(union either *a, union either *b) {
    a->bits = 0;
    b->real = -2.0f;
    return a->bits;
}

typedef short __attribute__((may_alias)) any_short;
APART int through_may_alias(int *whole, any_short *half) {
    *whole = 0x10001;
    *half = 7;
    return *whole;
}

static int left[2], right[2];
APART int through_integers(uintptr_t distance) {
    right[0] = 1;
    *(int *)((uintptr_t)left + distance) = 2;
    return right[0];
}

int main(void) {
    void *cells = calloc(16, 4);
    int old;
    CHECK(retype(hide(cells), hide(cells), &old) == 2.0f && old == 1 && *(float *)hide(cells) == 2.0f);
    for (int i = 0; i < 16; i++) ((int *)hide(cells))[i] = i;
    convert(hide(cells), hide(cells), hide(16));
    for (int i = 0; i < 16; i++) CHECK(((float *)hide(cells))[i] == i);
    last_wins(hide((int *)cells + 4), hide(cells), hide(5));
    CHECK(((float *)hide(cells))[4] == 1.5f);
    float value;
    uint32_t bits;
    CHECK(copied(hide(&value), hide(&bits)) == 0x3f800000);
    union either both;
    CHECK(through_union(hide(&both), hide(&both)) == 0xc0000000);
    CHECK(through_may_alias(hide(&old), hide((any_short *)&old)) == 0x10007);
    CHECK(through_integers(hide((uintptr_t)right - (uintptr_t)left)) == 2);
}
