/* The functions of <math.h> that are exact or correctly rounded, for the format that WIDTH names. */
#include <bits/ieee.h>
#include <math.h>

INLINE int is_finite(word x) { return exponent_field(x) != TOP_EXPONENT; }

real MATH(fabs)(real x) { return from_bits(magnitude(to_bits(x))); }
real MATH(copysign)(real x, real y) { return from_bits(magnitude(to_bits(x)) | (to_bits(y) & SIGN)); }
real MATH(nan)(const char *payload) { return from_bits(NOT_A_NUMBER); }
real MATH(fdim)(real x, real y) { return x <= y ? 0 : x - y; }

/* A key that orders numbers as integers, with -0 below +0. */
INLINE signed_word rank(real x) { return to_bits(x) & SIGN ? to_bits(x) ^ ~SIGN : to_bits(x); }

real MATH(fmin)(real x, real y) { return is_nan(to_bits(y)) || (!is_nan(to_bits(x)) && rank(x) < rank(y)) ? x : y; }
real MATH(fmax)(real x, real y) { return is_nan(to_bits(y)) || (!is_nan(to_bits(x)) && rank(x) > rank(y)) ? x : y; }

real MATH(nextafter)(real x, real toward) {
    word a = to_bits(x), b = to_bits(toward);
    if (is_nan(a) || is_nan(b)) return from_bits(NOT_A_NUMBER);
    if (a == b || !magnitude(a | b)) return toward;
    if (!magnitude(a)) return from_bits((b & SIGN) | 1);
    return from_bits((a ^ b) & SIGN || a > b ? a - 1 : a + 1);
}

enum direction { TOWARD_ZERO, AWAY_FROM_ZERO, NEAREST_AWAY, NEAREST_EVEN };

INLINE real round_to_integer(real x, enum direction direction) {
    word bits = to_bits(x), half = (word)(BIAS - 1) << FRACTION_BITS;
    int exponent = exponent_field(bits) - BIAS;
    if (exponent >= FRACTION_BITS) return x;
    if (exponent < 0) {
        word least = direction == AWAY_FROM_ZERO ? 1 : direction == NEAREST_AWAY ? half : half + 1;
        int up = direction != TOWARD_ZERO && magnitude(bits) >= least;
        return from_bits((bits & SIGN) | (up ? half + HIDDEN : 0));
    }
    word unit = HIDDEN >> exponent;
    if (direction == AWAY_FROM_ZERO) bits += unit - 1;
    if (direction == NEAREST_AWAY) bits += unit / 2;
    if (direction == NEAREST_EVEN) bits += unit / 2 - !(bits & unit);
    return from_bits(bits & -unit);
}

real MATH(trunc)(real x) { return round_to_integer(x, TOWARD_ZERO); }
real MATH(floor)(real x) { return round_to_integer(x, to_bits(x) & SIGN ? AWAY_FROM_ZERO : TOWARD_ZERO); }
real MATH(ceil)(real x) { return round_to_integer(x, to_bits(x) & SIGN ? TOWARD_ZERO : AWAY_FROM_ZERO); }
real MATH(round)(real x) { return round_to_integer(x, NEAREST_AWAY); }
real MATH(rint)(real x) { return round_to_integer(x, NEAREST_EVEN); }
real MATH(nearbyint)(real x) { return MATH(rint)(x); }
long MATH(lround)(real x) { return MATH(round)(x); }
long MATH(lrint)(real x) { return MATH(rint)(x); }
long long MATH(llround)(real x) { return MATH(round)(x); }
long long MATH(llrint)(real x) { return MATH(rint)(x); }

real MATH(modf)(real x, real *whole) {
    *whole = MATH(trunc)(x);
    return MATH(copysign)(magnitude(to_bits(x)) == INFINITE ? 0 : x - *whole, x);
}

real MATH(frexp)(real x, int *exponent) {
    word bits = to_bits(x);
    *exponent = 0;
    if (!magnitude(bits) || !is_finite(bits)) return x;
    word significand = unpack(bits, exponent);
    *exponent -= BIAS - 1;
    return from_bits(((bits & SIGN) | (word)(BIAS - 2) << FRACTION_BITS) + significand);
}

real MATH(ldexp)(real x, int scale) {
    word bits = to_bits(x);
    if (!magnitude(bits) || !is_finite(bits)) return x;
    int exponent, limit = 2 * TOP_EXPONENT;
    word significand = unpack(bits, &exponent);
    exponent += scale > limit ? limit : scale < -limit ? -limit : scale;
    return from_bits(pack(bits & SIGN, exponent, significand << GUARD_BITS));
}

real MATH(scalbn)(real x, int scale) { return MATH(ldexp)(x, scale); }

int MATH(ilogb)(real x) {
    if (!magnitude(to_bits(x))) return FP_ILOGB0;
    if (!is_finite(to_bits(x))) return FP_ILOGBNAN;
    int exponent;
    unpack(to_bits(x), &exponent);
    return exponent - BIAS;
}

real MATH(logb)(real x) { return x == 0 ? -INFINITY : is_finite(to_bits(x)) ? MATH(ilogb)(x) : MATH(fabs)(x); }

/* x modulo y by long division. `odd` gets the quotient's last bit. */
static real modulo(word a, word b, int *odd) {
    *odd = 0;
    if (!is_finite(a) || is_nan(b) || !magnitude(b)) return from_bits(NOT_A_NUMBER);
    if (magnitude(a) < magnitude(b)) return from_bits(a);
    int left, right;
    word rest = unpack(a, &left), divisor = unpack(b, &right);
    for (; left > right; left--) rest = (rest >= divisor ? rest - divisor : rest) << 1;
    if ((*odd = rest >= divisor)) rest -= divisor;
    return from_bits(pack_integer(a & SIGN, rest, right - BIAS - FRACTION_BITS));
}

real MATH(fmod)(real x, real y) {
    int odd;
    return modulo(to_bits(x), to_bits(y), &odd);
}

real MATH(remainder)(real x, real y) {
    int odd;
    real below = MATH(fabs)(modulo(to_bits(x), to_bits(y), &odd)), above = MATH(fabs)(y) - below;
    real nearest = above < below || (above == below && odd) ? -above : below;
    return to_bits(x) & SIGN ? -nearest : nearest;
}

/* 2^31 / sqrt(a / 2^30) for a >= 2^30, to about 28 bits, by Newton's iteration from a straight line. */
INLINE uint32_t inverse_root(uint32_t a) {
    uint32_t y = a >> 31 ? 0x7275c28f - multiply_high(a, 0x33d70a3d) : 0xa1eb851e - multiply_high(a, 0x928f5c28);
    for (int step = 0; step < 3; step++)
        y = multiply_high(y, (3u << 30) - (multiply_high(multiply_high(a, y) << 1, y) << 1)) << 1;
    return y;
}

real MATH(sqrt)(real x) {
    word bits = to_bits(x);
    if (!magnitude(bits) || bits == INFINITE) return x;
    if (bits > INFINITE) return from_bits(NOT_A_NUMBER);
    int exponent;
    word significand = unpack(bits, &exponent);
    if (!(exponent & 1)) significand <<= 1;
    uint32_t top = significand << GUARD_BITS >> (WIDTH - 32), inverse = inverse_root(top);
    /* The root gets one bit more than the result, and the sign of the remainder makes it exact. */
#if WIDTH == 32
    word root = multiply_high(top, inverse) >> 5;
#else
    uint32_t upper = multiply_high(top, inverse) >> 2;
    int32_t missing = ((uint32_t)significand << 2) - upper * upper;
    word root = ((word)upper << 26) + ((int64_t)missing * inverse >> 33);
#endif
    signed_word rest = (significand << (FRACTION_BITS + 2)) - root * root;
    while (rest < 0) root--, rest += 2 * root + 1;
    while ((word)rest > 2 * root) rest -= 2 * root + 1, root++;
    return from_bits(pack(0, (exponent + BIAS) >> 1, root << (GUARD_BITS - 1) | (rest != 0)));
}

struct pair {
    word high, low;
};

INLINE struct pair shift_pair_sticky(struct pair x, unsigned count) {
    if (count >= WIDTH) x = (struct pair){0, x.high | (x.low != 0)}, count -= WIDTH;
    if (!count) return x;
    if (count >= WIDTH) return (struct pair){0, x.low != 0};
    return (struct pair){x.high >> count, x.high << (WIDTH - count) | shift_sticky(x.low, count)};
}

INLINE struct pair negate_pair(struct pair x) { return (struct pair){-x.high - (x.low != 0), -x.low}; }

real MATH(fma)(real x, real y, real z) {
    word a = to_bits(x), b = to_bits(y), c = to_bits(z), sign = (a ^ b) & SIGN;
    if (!is_finite(a) || !is_finite(b) || !magnitude(a) || !magnitude(b)) return x * y + z;
    if (!is_finite(c)) return z;
    if (!magnitude(c)) return x * y;

    int left, right, added;
    struct pair sum, addend = {unpack(c, &added) << (GUARD_BITS - 2), 0};
    sum.high = multiply_wide(unpack(a, &left) << GUARD_BITS, unpack(b, &right) << GUARD_BITS, &sum.low);
    int exponent = left + right - BIAS;
    if (exponent > added) addend = shift_pair_sticky(addend, exponent - added);
    else sum = shift_pair_sticky(sum, added - exponent), exponent = added;

    if ((c & SIGN) != sign) addend = negate_pair(addend);
    sum.low += addend.low;
    sum.high += addend.high + (sum.low < addend.low);
    if (sum.high & SIGN) sum = negate_pair(sum), sign ^= SIGN;
    if (!(sum.high | sum.low)) return 0;
    for (; sum.high < SIGN >> 1; exponent--) sum = (struct pair){sum.high << 1 | sum.low >> (WIDTH - 1), sum.low << 1};
    return from_bits(pack(sign, exponent + 2, sum.high | (sum.low != 0)));
}

real SUPPORT(powi, 2)(real x, int power) {
    real product = 1;
    for (unsigned rest = power < 0 ? 0u - power : power; rest; rest >>= 1, x *= x)
        if (rest & 1) product *= x;
    return power < 0 ? 1 / product : product;
}
