/* Loops whose reads and writes do overlap, against the same loops on volatile memory. */
#include "../check.h"
#include <string.h>

enum { SIZE = 96, MIDDLE = 48 };
int fast[SIZE];
volatile int slow[SIZE];

#define STRIDED(to, from) for (int i = 0; i < count; i++) to[i * stride] = 3 * from[i * stride] + i
APART void strided(int *to, const int *from, int stride, int count) { STRIDED(to, from); }
APART void forwards(int *to, const int *from, int count) { enum { stride = 1 }; STRIDED(to, from); }
APART void backwards(int *to, const int *from, int count) { enum { stride = -1 }; STRIDED(to, from); }

#define AT_DISTANCE(distance) \
    APART void at_##distance(int *from, int count) { enum { stride = 1 }; STRIDED((from + distance - 9), from); }
AT_DISTANCE(0) AT_DISTANCE(6) AT_DISTANCE(8) AT_DISTANCE(9) AT_DISTANCE(10) AT_DISTANCE(11) AT_DISTANCE(13) AT_DISTANCE(18)
void (*const fixed[19])(int *, int) = {
    at_0, [6] = at_6, [8] = at_8, at_9, at_10, at_11, [13] = at_13, [18] = at_18,
};

static void compare(int distance, int stride, int count, int form) {
    for (int i = 0; i < SIZE; i++) slow[i] = fast[i] = i * i;
    int *from = fast + MIDDLE, *to = from + distance;
    if (form == 0) strided(to, from, stride, count);
    if (form == 1) (stride > 0 ? forwards : backwards)(to, from, count);
    if (form == 2) fixed[distance + 9](from, count);
    STRIDED((slow + MIDDLE + distance), (slow + MIDDLE));
    for (int i = 0; i < SIZE; i++) CHECK(fast[i] == slow[i]);
}

int main(void) {
    for (int distance = -9; distance <= 9; distance++)
        for (int count = 0; count < hide(13); count++) {
            for (int stride = -2; stride <= 2; stride++) compare(distance, stride, count, 0);
            compare(distance, 1, count, 1);
            compare(distance, -1, count, 1);
            if (fixed[distance + 9]) compare(distance, 1, count, 2);
        }
}
