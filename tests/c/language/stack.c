/* Variable-length arrays, alloca, and objects aligned beyond the stack. */
#include "../check.h"
#include <stdint.h>

APART int sum(const int *values, int count, int a, int b, int c, int d, int e, int f, int on_the_stack) {
    int total = a + b + c + d + e + f + on_the_stack;
    while (count--) total += values[count];
    return total;
}

APART int triangle(int count) {
    int values[count];
    for (int i = 0; i < count; i++) values[i] = i;
    return hide(&sum)(values, count, 0, 0, 0, 0, 0, 0, 1) + (count > 1 ? triangle(count - 1) : 0);
}

int main(void) {
    CHECK(triangle(hide(5)) == 25);
    /* Each round must give its array back, or the stack would overflow. */
    for (int round = 0; round < 5000; round++) {
        char scratch[hide(100000)];
        hide(&scratch[0])[99999] = 1;
    }
    char *kept[3];
    for (int i = 0; i < hide(3); i++) *(kept[i] = __builtin_alloca(hide(5))) = i;
    CHECK(*kept[0] == 0 && *kept[1] == 1 && *kept[2] == 2);
    _Alignas(256) char fixed[3];
    _Alignas(64) char varying[hide(3)];
    CHECK((uintptr_t)hide(&fixed[0]) % 256 == 0 && (uintptr_t)hide(&varying[0]) % 64 == 0);
}
