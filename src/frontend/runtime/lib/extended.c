/* Arithmetic on extended numbers. Each operation is within a unit of the significand's last place. */
#include <bits/extended.h>

#define ONE SIGN

const uint64_t __inverse_factorials[] = {
    ONE, ONE, ONE / 2, ONE / 6, ONE / 24, ONE / 120, ONE / 720, ONE / 5040, ONE / 40320, ONE / 362880,
    ONE / 3628800, ONE / 39916800, ONE / 479001600, ONE / 6227020800, ONE / 87178291200, ONE / 1307674368000,
    ONE / 20922789888000, ONE / 355687428096000, ONE / 6402373705728000,
};

const uint64_t __inverse_odd_numbers[] = {ONE,      ONE / 3,  ONE / 5,  ONE / 7,  ONE / 9,  ONE / 11,
                                          ONE / 13, ONE / 15, ONE / 17, ONE / 19, ONE / 21, ONE / 23};

extended __normalise(uint64_t significand, int exponent, int negative) {
    if (!significand) return (extended){0, ZERO_EXPONENT, 0};
    while (significand < SIGN >> 7) significand <<= 8, exponent -= 8;
    while (significand < SIGN) significand <<= 1, exponent--;
    return (extended){significand, exponent, negative};
}

extended widen(double x) {
    if (!size_bits(x)) return (extended){0, ZERO_EXPONENT, 0};
    int exponent;
    uint64_t significand = unpack(to_bits(x), &exponent) << (GUARD_BITS + 1);
    return (extended){significand, exponent - BIAS, is_negative(x)};
}

double narrow(extended x) {
    word sign = x.negative ? SIGN : 0;
    return from_bits(x.significand ? pack(sign, x.exponent + BIAS, shift_sticky(x.significand, 1)) : sign);
}

extended add(extended a, extended b) {
    if (a.exponent < b.exponent || (a.exponent == b.exponent && a.significand < b.significand)) {
        extended larger = b;
        b = a;
        a = larger;
    }
    unsigned distance = a.exponent - b.exponent;
    if (distance > 64) return a;
    uint64_t aligned = b.significand;
    if (distance) aligned >>= distance - 1, aligned -= aligned >> 1;
    if (a.negative != b.negative) return __normalise(a.significand - aligned, a.exponent, a.negative);
    a.significand += aligned;
    if (a.significand < aligned) a.significand = SIGN | a.significand >> 1, a.exponent++;
    return a;
}

extended multiply(extended a, extended b) {
    uint64_t low, high = multiply_wide(a.significand, b.significand, &low);
    if (!high) return (extended){0, ZERO_EXPONENT, 0};
    int exponent = a.exponent + b.exponent + 1;
    if (high < SIGN) high = high << 1 | low >> 63, low <<= 1, exponent--;
    return (extended){high + (low >> 63 && ~high), exponent, a.negative ^ b.negative};
}

INLINE uint64_t high_half(uint64_t a, uint64_t b) {
    uint64_t low;
    return multiply_wide(a, b, &low);
}

/* A quotient good to 53 bits from a refined reciprocal, then corrected by its remainder. */
extended divide(extended a, extended b) {
    if (!a.significand) return a;
    uint64_t x = a.significand, y = b.significand, low;
    uint32_t rough = reciprocal(y >> 32);
    uint64_t inverse = (uint64_t)rough << 32;
    inverse += high_half(inverse, (SIGN - 1 - high_half(inverse, y)) << 1);
    int smaller = x < y;
    uint64_t quotient = high_half(x, inverse) << smaller, high = multiply_wide(quotient, y, &low);
    uint32_t rest = (uint32_t)(x << (15 + smaller)) - ((uint32_t)high << 16 | low >> 48);
    quotient += (multiply_high(rest, rough) + (1 << 14)) >> 15;
    return (extended){quotient, a.exponent - b.exponent - smaller, a.negative ^ b.negative};
}

extended root(extended x) {
    if (!x.significand) return x;
    int half = x.exponent >> 1;
    extended rough = scale(widen(sqrt(narrow(scale(x, -2 * half)))), half);
    return scale(add(rough, divide(x, rough)), -1);
}

extended __series(const uint64_t *coefficients, int stride, int terms, extended z) {
    uint64_t fraction = z.exponent < -64 ? 0 : z.significand >> (-1 - z.exponent);
    const uint64_t *at = coefficients + (terms - 1) * stride;
    uint64_t sum = *at;
    while (at != coefficients) {
        uint64_t product = high_half(sum, fraction);
        at -= stride;
        sum = z.negative ? *at - product : *at + product;
    }
    return __normalise(sum, 0, 0);
}
