/* Everything that must be bit-exact: integer support, soft float and the exact part of <math.h>. */
#include "samples.h"
#include <complex.h>
#include <math.h>

enum { MANY = 20000, FEW = 3000 };

#define REAL(type, expression, samples)                                          \
    CHECK(#type " " #expression, samples, type x = random_##type(); type y = random_##type(); \
          type z = below(4) ? random_##type() : -(x * y); int n = (int)below(5000) - 2500; n >>= below(12); \
          (void)y, (void)z; note_real(expression))

#define BOTH(expression) \
    REAL(float, expression, MANY); \
    REAL(double, expression, MANY)

#define FUNCTION(name, ...)                  \
    REAL(float, name##f(__VA_ARGS__), FEW); \
    REAL(double, name(__VA_ARGS__), FEW)

#define INTEGER(type, statement)                                                       \
    CHECK(#type " " #statement, MANY, type a = random_pattern(); type b = random_pattern(); (void)b; statement)

static void integers(void) {
    INTEGER(uint32_t, note(a * b));
    INTEGER(uint64_t, note(a * b));
    INTEGER(uint32_t, if (b) note(a / b));
    INTEGER(uint32_t, if (b) note(a % b));
    INTEGER(uint64_t, if (b) note(a / b));
    INTEGER(uint64_t, if (b) note(a % b));
    INTEGER(int32_t, if (b && b != -1) note(a / b));
    INTEGER(int32_t, if (b && b != -1) note(a % b));
    INTEGER(int64_t, if (b && b != -1) note(a / b));
    INTEGER(int64_t, if (b && b != -1) note(a % b));
#ifdef __riscv
    int64_t __mulodi4(int64_t, int64_t, int *);
#define MULTIPLY_CHECKED(a, b, overflow) __mulodi4(a, b, overflow)
#else
#define MULTIPLY_CHECKED(a, b, overflow) (*overflow = __builtin_mul_overflow(a, b, &a), a)
#endif
    INTEGER(int64_t, int overflow; note(MULTIPLY_CHECKED(a, b, &overflow)); note(overflow));
}

static void conversions(void) {
    INTEGER(int32_t, note_real((float)a); note_real((double)a));
    INTEGER(uint32_t, note_real((float)a); note_real((double)a));
    INTEGER(int64_t, note_real((float)a); note_real((double)a));
    INTEGER(uint64_t, note_real((float)a); note_real((double)a));
    REAL(double, (float)x, MANY);
    REAL(double, (float)(x * 0x1p-128), MANY);
    BOTH((note(x >= -0x1p31 && x < 0x1p31 ? (int32_t)x : 0), 0));
    BOTH((note(x > -1 && x < 0x1p32 ? (uint32_t)x : 0), 0));
    BOTH((note(x >= -0x1p63 && x < 0x1p63 ? (int64_t)x : 0), 0));
    BOTH((note(x > -1 && x < 0x1p64 ? (uint64_t)x : 0), 0));
}

static void operators(void) {
    BOTH(x + y);
    BOTH(x - y);
    BOTH(x * y);
    BOTH(x / y);
    BOTH((x == y) + 2 * (x != z) + 4 * (x < y) + 8 * (x <= y) + 16 * (x > y) + 32 * (x >= y) + 64 * isunordered(x, z));
    REAL(float, __builtin_powif(x, n % 20), FEW);
    REAL(double, __builtin_powi(x, n % 20), FEW);
    REAL(float, crealf(CMPLXF(x, y) * CMPLXF(z, x)), FEW);
    REAL(double, cimag(CMPLX(x, y) * CMPLX(z, x)), FEW);
    REAL(double, creal(CMPLX(n, 3) / CMPLX(n % 7, n % 5)), FEW);
}

static void functions(void) {
    REAL(float, sqrtf(x), MANY);
    REAL(double, sqrt(x), MANY);
    REAL(float, fmaf(x, y, z), MANY);
    REAL(double, fma(x, y, z), MANY);
    FUNCTION(floor, x);
    FUNCTION(ceil, x);
    FUNCTION(trunc, x);
    FUNCTION(round, x);
    FUNCTION(rint, x);
    FUNCTION(logb, x);
    FUNCTION(fdim, x, y);
    FUNCTION(fmod, x, y);
    FUNCTION(nextafter, x, y);
    FUNCTION(ldexp, x, n);
    FUNCTION(frexp, x, &n);
    FUNCTION(modf, x, &z);
    /* Adding zero hides the sign of a zero and quiets a NaN, both of which the standard leaves open. */
    FUNCTION(fmin, x + 0, y + 0);
    FUNCTION(fmax, x + 0, y + 0);
    REAL(float, remainderf(x, y) + 0, FEW);
    REAL(double, remainder(x, y) + 0, FEW);
    REAL(double, (frexp(x, &n), isfinite(x) ? n : 0), FEW);
    REAL(double, (modf(x, &z), z), FEW);
}

int main(int argc, char **argv) {
    read_effort(argc, argv);
    integers();
    conversions();
    operators();
    functions();
    return 0;
}
