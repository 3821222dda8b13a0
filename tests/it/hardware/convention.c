// Compiled twice, by two compilers, with SELF and OTHER swapped. Each side calls the other's functions and its own
// with the same arguments, and gives the line of the first difference.
#include <stdarg.h>
#include <stdint.h>

#define JOIN(side, name) side##_##name
#define NAMED(side, name) JOIN(side, name)
#define DEFINE(result, name, parameters) \
    result NAMED(OTHER, name) parameters; \
    __attribute__((noinline)) result NAMED(SELF, name) parameters

typedef struct { int8_t a; uint8_t b, c; } Tiny;
typedef struct { int16_t a; int32_t b; } Pair;
typedef struct { int64_t a; } Long;
typedef struct { int32_t a[5]; int64_t b; char c; } Large;

static int64_t mix(int64_t sum, int64_t value) { return (int64_t)(((uint64_t)sum << 5) + ((uint64_t)sum >> 7)) ^ value; }
static int64_t bits(double value) { return (union { double value; int64_t bits; }){value}.bits; }

DEFINE(Tiny, tiny, (Tiny x, int8_t y)) { return (Tiny){x.c + y, x.a, x.b}; }
DEFINE(Pair, pair, (int skip, Pair x, Long y)) { return (Pair){x.b + skip, x.a + (y.a >> 31)}; }
DEFINE(int16_t, narrow, (int8_t a, uint8_t b, int16_t c, uint16_t d, _Bool e)) { return (a >> 1) + (b >> 1) + c / 4 + d / 8 + e; }
DEFINE(int64_t, aligned, (void)) { return (uintptr_t)__builtin_frame_address(0) & 15; }

DEFINE(Large, large, (Large x, int64_t y)) {
    x.a[4] += x.c;
    x.b = mix(x.b, y);
    return x;
}

// `h` is split between the last register and the stack, and `j` is aligned on the stack.
DEFINE(int64_t, many, (int a, int64_t b, int c, int d, int e, int f, int64_t h, int8_t i, int8_t i2, int64_t j, Pair k, Large l, double m, Long n)) {
    int64_t values[] = {a, b, c, d, e, f, h, i, i2, j, k.a, k.b, l.a[3], l.b, bits(m), n.a}, sum = 0;
    for (int index = 0; index < 16; index++) sum = mix(sum, values[index]);
    return sum;
}

DEFINE(int64_t, listed, (const char *kinds, va_list list)) {
    int64_t sum = 0;
    for (; *kinds; kinds++) {
        if (*kinds == 'i') sum = mix(sum, va_arg(list, int));
        if (*kinds == 'l') sum = mix(sum, va_arg(list, int64_t));
        if (*kinds == 'd') sum = mix(sum, bits(va_arg(list, double)));
        if (*kinds == 'p') sum = mix(sum, va_arg(list, Pair).b);
        if (*kinds == 'n') sum = mix(sum, va_arg(list, Long).a);
        if (*kinds == 'L') sum = mix(sum, va_arg(list, Large).b);
    }
    return sum;
}

DEFINE(int64_t, variadic, (const char *kinds, ...)) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    int64_t sum = mix(NAMED(SELF, listed)(kinds, list), NAMED(OTHER, listed)(kinds, copy));
    va_end(copy);
    va_end(list);
    return sum;
}

// Keeps more values across a call than there are saved registers.
DEFINE(uint32_t, busy, (uint32_t (*callee)(void *, int), void *next, int depth)) {
    static volatile uint32_t source = 3;
#define EACH(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14)
#define KEEP(n) uint32_t kept##n = source * n + depth;
#define USE(n) sum = (sum << 7 | sum >> 25) ^ kept##n;
    EACH(KEEP)
    uint32_t sum = depth ? callee(next, depth - 1) : 0;
    EACH(USE)
    return sum;
}

static uint32_t own_turn(void *next, int depth) { return NAMED(SELF, busy)(own_turn, next, depth); }
static uint32_t alternate(void *next, int depth) { return (depth & 1 ? NAMED(SELF, busy) : NAMED(OTHER, busy))(alternate, next, depth); }

extern const int NAMED(OTHER, table)[3];
const int NAMED(SELF, table)[3] = {5, -6, 7};

#define SAME(name, call) if (NAMED(SELF, name) call != NAMED(OTHER, name) call) return __LINE__

int NAMED(SELF, check)(void) {
    const int64_t big = -0x123456789abcdef0;
    Tiny small = {-3, 200, 7};
    Pair two = {-300, 70000};
    Long wide = {0x7edcba9876543210};
    Large whole = {{1, 2, 3, 4, 5}, big, 9};
    SAME(tiny, (small, -100).a);
    SAME(tiny, (small, -100).c);
    SAME(pair, (1, two, wide).a);
    SAME(pair, (1, two, wide).b);
    SAME(narrow, (-128, 255, -32768, 65535, 1));
    SAME(aligned, ());
    SAME(large, (whole, ~big).b);
    SAME(large, (whole, big).a[4]);
    SAME(many, (1, big, 2, 3, 4, 5, ~big, -6, 7, big / 3, two, whole, 2.5, wide));
    SAME(variadic, ("lildlpLndil", big, 1, ~big, 0.1, big / 5, two, whole, wide, -1e300, -2, big));
    SAME(variadic, ("iiiiiilp", 1, 2, 3, 4, 5, 6, big, two));
    SAME(variadic, ("iiiiiipn", 1, 2, 3, 4, 5, 6, two, wide));
    SAME(table, [1]);
    if (whole.b != big || own_turn(0, 5) != alternate(0, 5)) return __LINE__;
    return 0;
}

#ifdef START
int NAMED(OTHER, check)(void);

void *memcpy(void *to, const void *from, __SIZE_TYPE__ count) {
    while (count--) ((volatile char *)to)[count] = ((const char *)from)[count];
    return to;
}

void _start(void) {
    int ours = NAMED(SELF, check)(), theirs = NAMED(OTHER, check)();
    register int a0 __asm__("a0") = ours ? ours : theirs, a7 __asm__("a7") = 93;
    __asm__ volatile("ecall" : : "r"(a0), "r"(a7));
}
#endif
