/* Finite numbers with a 64-bit significand and an ample exponent, on integer arithmetic. With eleven
   bits more than a double, the textbook formula for a function is good to the last place, and a term
   of a series costs a fraction of a soft-float multiply and add. */
#define WIDTH 64
#include <bits/ieee.h>
#include <math.h>

/* significand x 2^(exponent - 63), where the significand's top bit is set unless it is zero. */
typedef struct {
    uint64_t significand;
    int exponent;
    int negative;
} extended;

enum { ZERO_EXPONENT = -(1 << 20) };

#define EXTENDED_ONE ((extended){SIGN, 0, 0})
#define ONE_BITS ((word)BIAS << FRACTION_BITS)

/* Coefficients of series, where 2^63 stands for one. */
extern const uint64_t __inverse_factorials[], __inverse_odd_numbers[];

extended __widen(double finite);
double __narrow(extended x);
extended __normalise(uint64_t significand, int exponent, int negative);
extended __extended_add(extended a, extended b);
extended __extended_multiply(extended a, extended b);
extended __extended_divide(extended a, extended non_zero);
extended __extended_root(extended x);
/* The sum of coefficients[k x stride] x z^k, for |z| < 1 and a sum between 0 and 2. */
extended __series(const uint64_t *coefficients, int stride, int terms, extended z);

#define widen __widen
#define narrow __narrow
#define add __extended_add
#define multiply __extended_multiply
#define divide __extended_divide
#define root __extended_root

INLINE extended with_sign(extended x, int negative) { return x.negative = negative, x; }
INLINE extended negate(extended x) { return with_sign(x, !x.negative); }
INLINE extended scale(extended x, int power) { return x.exponent += power, x; }
INLINE extended subtract(extended a, extended b) { return add(a, negate(b)); }
INLINE extended square(extended x) { return multiply(x, x); }
INLINE extended from_integer(int n) { return __normalise((uint64_t)(n < 0 ? -n : n) << 32, 31, n < 0); }

/* The integer nearest to x, for |x| < 2^30. */
INLINE int nearest_integer(extended x) {
    int size = x.exponent < -1 ? 0 : (((uint32_t)(x.significand >> 32) >> (30 - x.exponent)) + 1) >> 1;
    return x.negative ? -size : size;
}

INLINE word size_bits(double x) { return magnitude(to_bits(x)); }
INLINE int is_negative(double x) { return to_bits(x) >> 63; }
/* Zeros, infinities and NaNs, which each function settles before it widens its argument. */
INLINE int is_special(double x) { return size_bits(x) - 1 >= INFINITE - 1; }

#define FLOAT_FORM(name) \
    float name##f(float x) { return name(x); }
#define FLOAT_FORM_2(name) \
    float name##f(float x, float y) { return name(x, y); }
