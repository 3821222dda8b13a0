/* Soft float for `long double`, which is IEEE binary128. Programs seldom use it, so it is short rather than fast. */
#include <bits/format.h>
#include <stdint.h>

typedef unsigned _BitInt(128) wide;

#define ONE ((wide)1)
#define TOP 125
#define ANY_EXPONENT (1 << 20)

/* The bits of a format's fraction, and of its exponent. */
#define SINGLE 23, 8
#define DOUBLE 52, 11
#define QUAD 112, 15

/* significand * 2^(exponent - TOP), with the leading one at bit TOP. Zero has the exponent -ANY_EXPONENT and infinity
   has ANY_EXPONENT, so that they order and multiply as numbers do. */
struct number {
    wide significand;
    int exponent, negative, is_nan;
};

#define APART static __attribute__((noinline))
#define NOT_A_NUMBER ((struct number){.is_nan = 1})

APART wide shift_sticky(wide x, int count) { return count > TOP + 1 ? x != 0 : x >> count | (x >> count << count != x); }

APART struct number normal(int negative, wide significand, int exponent) {
    if (!significand) return (struct number){0, -ANY_EXPONENT, negative};
    for (; significand >> (TOP + 1); exponent++) significand = shift_sticky(significand, 1);
    for (; !(significand >> TOP); exponent--) significand <<= 1;
    return (struct number){significand, exponent, negative};
}

APART struct number unpack(wide bits, int fraction_bits, int exponent_bits) {
    int all = (1 << exponent_bits) - 1, field = (int)(bits >> fraction_bits) & all;
    int negative = bits >> (fraction_bits + exponent_bits);
    wide fraction = bits << (128 - fraction_bits) >> (128 - TOP);
    if (field == all) return (struct number){ONE << TOP, ANY_EXPONENT, negative, fraction != 0};
    return normal(negative, field ? fraction | ONE << TOP : fraction, field + !field - all / 2);
}

/* Rounds to nearest, and a tie to even. */
APART wide pack(struct number x, int fraction_bits, int exponent_bits) {
    int all = (1 << exponent_bits) - 1, field = x.exponent + all / 2;
    wide sign = (wide)x.negative << (fraction_bits + exponent_bits), infinite = (wide)all << fraction_bits;
    if (x.is_nan) return infinite | ONE << (fraction_bits - 1);
    if (field >= all) return sign | infinite;
    wide kept = shift_sticky(x.significand, TOP - fraction_bits - 2 + (field < 1 ? 1 - field : 0));
    kept = (kept + 1 + (kept >> 2 & 1)) >> 2;
    return sign | (((wide)(field < 1 ? 0 : field - 1) << fraction_bits) + kept);
}

union quad { long double value; wide bits; };
union twice { double value; uint64_t bits; };
union once { float value; uint32_t bits; };

APART struct number from(long double x) { return unpack((union quad){x}.bits, QUAD); }
APART long double to(struct number x) { return (union quad){.bits = pack(x, QUAD)}.value; }

static int is_smaller(struct number x, struct number y) {
    return x.exponent != y.exponent ? x.exponent < y.exponent : x.significand < y.significand;
}

APART struct number add(struct number x, struct number y) {
    if (x.is_nan || y.is_nan) return NOT_A_NUMBER;
    if (is_smaller(x, y)) return add(y, x);
    wide aligned = shift_sticky(y.significand, x.exponent - y.exponent);
    if (x.negative == y.negative) return normal(x.negative, x.significand + aligned, x.exponent);
    if (y.exponent == ANY_EXPONENT) return NOT_A_NUMBER;
    return normal(x.negative && x.significand != aligned, x.significand - aligned, x.exponent);
}

long double __addtf3(long double a, long double b) { return to(add(from(a), from(b))); }
long double __subtf3(long double a, long double b) { return to(add(from(a), from(-b))); }

long double __multf3(long double a, long double b) {
    struct number x = from(a), y = from(b);
    if (x.is_nan || y.is_nan || (x.exponent == -y.exponent && !(x.significand && y.significand))) return to(NOT_A_NUMBER);
    wide product = 0;
    for (; y.significand; y.significand >>= 1) product = (product >> 1 | (product & 1)) + (y.significand & 1 ? x.significand : 0);
    return to(normal(x.negative ^ y.negative, product, x.exponent + y.exponent));
}

long double __divtf3(long double a, long double b) {
    struct number x = from(a), y = from(b);
    int is_extreme = !x.significand || x.exponent == ANY_EXPONENT;
    if (x.is_nan || y.is_nan || (is_extreme && x.exponent == y.exponent)) return to(NOT_A_NUMBER);
    wide quotient = 0, rest = x.significand;
    for (int bit = 0; bit <= TOP && x.significand; bit++, rest <<= 1) {
        quotient = quotient << 1 | (rest >= y.significand);
        if (quotient & 1) rest -= y.significand;
    }
    return to(normal(x.negative ^ y.negative, quotient | (rest != 0), x.exponent - y.exponent));
}

/* Negative, zero or positive as `a` is below, at or above `b`; positive too if they have no order. */
int __letf2(long double a, long double b) {
    struct number x = from(a), y = from(b);
    if (x.is_nan || y.is_nan) return 1;
    int order = x.negative == y.negative ? is_smaller(y, x) - is_smaller(x, y) : x.significand || y.significand;
    return x.negative ? -order : order;
}

int __lttf2(long double a, long double b) { return __letf2(a, b); }
int __eqtf2(long double a, long double b) { return __letf2(a, b); }

long double __extendsftf2(float a) { return to(unpack((union once){a}.bits, SINGLE)); }
long double __extenddftf2(double a) { return to(unpack((union twice){a}.bits, DOUBLE)); }
float __trunctfsf2(long double a) { return (union once){.bits = pack(from(a), SINGLE)}.value; }
double __trunctfdf2(long double a) { return (union twice){.bits = pack(from(a), DOUBLE)}.value; }

long double __floatunditf(uint64_t a) { return to(normal(0, a, TOP)); }
long double __floatditf(int64_t a) { return to(normal(a < 0, a < 0 ? -(uint64_t)a : (uint64_t)a, TOP)); }
long double __floatunsitf(uint32_t a) { return __floatunditf(a); }
long double __floatsitf(int32_t a) { return __floatditf(a); }

uint64_t __fixunstfdi(long double a) {
    struct number x = from(a);
    uint64_t whole = x.exponent < 0 ? 0 : x.exponent > 63 ? UINT64_MAX : (uint64_t)(x.significand >> (TOP - x.exponent));
    return x.negative ? -whole : whole;
}

int64_t __fixtfdi(long double a) { return __fixunstfdi(a); }
uint32_t __fixunstfsi(long double a) { return __fixunstfdi(a); }
int32_t __fixtfsi(long double a) { return __fixunstfdi(a); }

void __print_long_double(struct conversion *to, char letter, const long double *value) {
    __print_float(to, letter, pack(from(*value), DOUBLE));
}
