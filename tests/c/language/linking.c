/* Weak symbols, aliases, constructors, thread-locals, atomics, empty asm, and a definition that replaces the library's. */
#include "../check.h"
#include <stdatomic.h>

extern int absent __attribute__((weak));
void missing(void) __attribute__((weak));
int *pointer_to_absent = &absent;

int original(int x) { return x + 1; }
int second_name(int) __attribute__((alias("original")));

int order;
__attribute__((constructor(200))) static void later(void) { order = order * 10 + 2; }
__attribute__((constructor(150))) static void sooner(void) { order = hide(order) * 10 + 1; }
__attribute__((destructor)) static void last(void) { _Exit(order == 3 ? 0 : 2); }

_Thread_local int local = 5;
atomic_int counter;

int rand(void) { return 4; }

void never_called(void) {
    void defined_nowhere(void);
    defined_nowhere();
    __asm__("nop");
}

int main(void) {
    CHECK(!&absent && !missing && !hide(pointer_to_absent));
    CHECK(hide(&second_name)(1) == 2 && hide(&second_name) == hide(&original));
    CHECK(order == 12 && ++*hide(&local) == 6 && local == 6 && hide(&rand)() == 4);
    int expected = 1;
    CHECK(atomic_fetch_add(&counter, 7) == 0 && !atomic_compare_exchange_strong(&counter, &expected, 9) && expected == 7);
    CHECK(atomic_compare_exchange_strong(&counter, &expected, 9) && atomic_exchange(&counter, 0) == 9);
    long long kept = 1LL << 40;
    int either = 6;
    __asm__ volatile("" : "+r"(kept), "+g"(either) : : "memory");
    CHECK(kept == 1LL << 40 && either == 6);
    order = 3;
    return 1;
}
