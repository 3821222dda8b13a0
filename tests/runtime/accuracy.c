/* The transcendental functions. On RV32 this writes their results; on the host it reads them back and
   measures each against the host's long double function. */
#include "samples.h"
#include <math.h>

enum { SAMPLES = 1500 };

#ifdef __riscv
#define MEASURE(type, name, suffix, bound, ...)              \
    for (int i = 0; i < SAMPLES * effort; i++) {             \
        type x = operand_##type(), y = operand_##type();     \
        type record[3] = {x, y, name##suffix(__VA_ARGS__)};  \
        fwrite(record, sizeof record, 1, stdout);            \
    }

static double moderate(void) { return ldexp((int64_t)random_bits(), (int)below(14) - 66); }
static double operand_double(void) { return below(2) ? random_double() : moderate(); }
static float operand_float(void) { return below(2) ? random_float() : moderate(); }
#else
#define MEASURE(type, name, suffix, bound, ...)                                                   \
    do {                                                                                          \
        double worst = 0;                                                                         \
        for (int i = 0; i < SAMPLES * effort; i++) {                                              \
            type record[3];                                                                       \
            if (!fread(record, sizeof record, 1, stdin)) return puts("results are missing"), 1;   \
            type x = record[0], y = record[1], found = record[2];                                 \
            long double exact = name##l(__VA_ARGS__);                                             \
            double error = distance(found, exact, (type)exact, sizeof x == sizeof(float));        \
            if (error > bound && worst <= bound) printf(#name #suffix "(%a, %a) = %a\n", x, y, found); \
            if (error > worst) worst = error;                                                     \
        }                                                                                         \
        if (worst > bound || argc > 1) printf(#name #suffix " is off by %.3f ulp\n", worst);      \
        failed |= worst > bound;                                                                  \
    } while (0)

static double distance(double found, long double exact, double rounded, int is_float) {
    if (isnan(rounded) || isnan(found)) return isnan(rounded) && isnan(found) ? 0 : INFINITY;
    if (!signbit(found) != !signbit(rounded)) return INFINITY;
    if (found == rounded && (found == 0 || isinf(found))) return 0;
    int exponent = exact == 0 ? -2000 : ilogbl(exact), least = is_float ? -126 : -1022;
    return ldexpl(fabsl(found - exact), (is_float ? 23 : 52) - (exponent < least ? least : exponent));
}
#endif

#define FUNCTION(name, bound, ...)                \
    MEASURE(double, name, , bound, __VA_ARGS__); \
    MEASURE(float, name, f, 0.501, __VA_ARGS__)

int main(int argc, char **argv) {
    int failed = 0;
    read_effort(argc, argv);
    FUNCTION(exp, 0.6, x);
    FUNCTION(exp2, 0.6, x);
    FUNCTION(expm1, 0.6, x);
    FUNCTION(log, 0.6, x);
    FUNCTION(log2, 0.6, x);
    FUNCTION(log10, 0.6, x);
    FUNCTION(log1p, 0.6, x);
    FUNCTION(pow, 2.5, x, y);
    /* The hardest case: the largest logarithm of a significand, times a power that nearly overflows. */
    MEASURE(double, pow, , 2.5, 1.38 + fmod(x, 0.03), 1900 + fmod(y, 100));
    FUNCTION(cbrt, 0.6, x);
    FUNCTION(hypot, 0.6, x, y);
    FUNCTION(sin, 0.6, x);
    FUNCTION(cos, 0.6, x);
    FUNCTION(tan, 0.6, x);
    FUNCTION(asin, 0.6, x);
    FUNCTION(acos, 0.6, x);
    FUNCTION(atan, 0.6, x);
    FUNCTION(atan2, 0.6, x, y);
    FUNCTION(sinh, 0.6, x);
    FUNCTION(cosh, 0.6, x);
    FUNCTION(tanh, 0.6, x);
    FUNCTION(asinh, 0.6, x);
    FUNCTION(acosh, 0.6, x);
    FUNCTION(atanh, 0.6, x);
    FUNCTION(erf, 0.6, x);
    FUNCTION(erfc, 1, x);
    return failed;
}
