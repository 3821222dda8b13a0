/* Arguments in registers, on the stack and split between them, fixed and variadic. */
#include "../check.h"
#include <stdarg.h>

struct pair { int a, b; };

APART long long split(int a, int b, int c, int d, int e, int f, int g, long long h, signed char i, double j) {
    return a + b + c + d + e + f + g + h + i + (long long)j;
}

APART static double add_up(const char *kinds, va_list list) {
    double sum = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') sum += va_arg(list, int);
        if (*kinds == 'l') sum += va_arg(list, long long);
        if (*kinds == 'd') sum += va_arg(list, double);
        if (*kinds == 'p') sum += va_arg(list, struct pair).b;
    }
    return sum;
}

APART double twice(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    double sum = add_up(kinds, list) + add_up(kinds, again);
    va_end(list), va_end(again);
    return sum;
}

APART long long late(int a, int b, int c, int d, int e, int f, int g, int h, int i, ...) {
    va_list list;
    va_start(list, i);
    long long wide = va_arg(list, long long);
    int narrow = va_arg(list, int);
    va_end(list);
    return a + b + c + d + e + f + g + h + i + wide * narrow;
}

int main(void) {
    CHECK(hide(&split)(1, 2, 3, 4, 5, 6, 7, 1LL << 33, -8, 1e10) == 20 + (1LL << 33) + 10000000000);
    CHECK(twice("dilp", 0.5, 1, 1LL << 35, (struct pair){9, 2}) == 7 + (1LL << 36));
    CHECK(twice("iiiiiididl", 1, 2, 3, 4, 5, 6, 0.25, 7, 0.5, -28LL) == 1.5);
    CHECK(hide(&late)(1, 1, 1, 1, 1, 1, 1, 1, 1, 1LL << 32, 3) == 9 + (3LL << 32));
}
