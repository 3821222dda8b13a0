/* IEEE 754 arithmetic on integers under libgcc's names, for the format that WIDTH names.
   Values are typed as words: given floats, clang could fold a bit test back into the very
   operation being defined. */
#include <bits/ieee.h>

word SUPPORT(add, 3)(word a, word b) {
    if (magnitude(a) < magnitude(b)) {
        word larger = b;
        b = a;
        a = larger;
    }
    int exponent = exponent_field(a), smaller = exponent_field(b);
    int opposite = (signed_word)(a ^ b) < 0;
    if (__builtin_expect(exponent == TOP_EXPONENT, 0))
        return is_nan(a) || (a ^ b) == SIGN ? NOT_A_NUMBER : a;
    word x = normal_significand(a) << GUARD_BITS, y = normal_significand(b) << GUARD_BITS;
    if (__builtin_expect(smaller == 0, 0)) {
        if ((a ^ b) == SIGN) return 0;
        if (exponent == 0 || !magnitude(b)) return opposite ? a - magnitude(b) : a + magnitude(b);
        y = magnitude(b) << (GUARD_BITS + 1);
    }
    if (exponent != smaller) y = shift_sticky(y, exponent - smaller);
    if (opposite) {
        x -= y;
        if (x < SIGN >> 1) {
            if (!x) return 0;
            while (x < SIGN >> 6) x <<= 5, exponent -= 5;
            while (x < SIGN >> 1) x <<= 1, exponent--;
        }
    } else {
        x += y;
        if (x & SIGN) x = x >> 1 | (x & 1), exponent++;
    }
    return pack(a & SIGN, exponent, x);
}

word SUPPORT(sub, 3)(word a, word b) { return SUPPORT(add, 3)(a, b ^ SIGN); }

INLINE int is_normal(word x) { return (unsigned)exponent_field(x) - 1 < TOP_EXPONENT - 1; }

word SUPPORT(mul, 3)(word a, word b) {
    word sign = (a ^ b) & SIGN, x = normal_significand(a), y = normal_significand(b), low;
    int left = exponent_field(a), right = exponent_field(b);
    if (__builtin_expect(!is_normal(a) || !is_normal(b), 0)) {
        int zero = !magnitude(a) || !magnitude(b);
        if (left == TOP_EXPONENT || right == TOP_EXPONENT)
            return zero || is_nan(a) || is_nan(b) ? NOT_A_NUMBER : sign | INFINITE;
        if (zero) return sign;
        x = unpack(a, &left);
        y = unpack(b, &right);
    }
    int exponent = left + right - BIAS + 1;
    word product = multiply_wide(x << GUARD_BITS, y << (GUARD_BITS + 1), &low);
    if (product < SIGN >> 1) product <<= 1, exponent--;
    return pack(sign, exponent, product | (low != 0));
}

/* The next `count` bits of *rest / divisor: an estimate from the reciprocal, made exact. */
INLINE uint32_t quotient_bits(word *rest, word divisor, uint32_t inverse, int count) {
    uint32_t top = *rest << GUARD_BITS >> (WIDTH - 32);
    uint32_t quotient = multiply_high(top, inverse) >> (30 - count);
    *rest = (*rest << count) - quotient * divisor;
    /* The estimate is at most three short. As a loop, clang would make this a division. */
    if (*rest >= 2 * divisor) *rest -= 2 * divisor, quotient += 2;
    if (*rest >= divisor) *rest -= divisor, quotient++;
    return quotient;
}

word SUPPORT(div, 3)(word a, word b) {
    word sign = (a ^ b) & SIGN, x = normal_significand(a), y = normal_significand(b);
    int left = exponent_field(a), right = exponent_field(b);
    if (__builtin_expect(!is_normal(a) || !is_normal(b), 0)) {
        if (is_nan(a) || is_nan(b)) return NOT_A_NUMBER;
        if (left == TOP_EXPONENT) return right == TOP_EXPONENT ? NOT_A_NUMBER : sign | INFINITE;
        if (!magnitude(b)) return magnitude(a) ? sign | INFINITE : NOT_A_NUMBER;
        if (right == TOP_EXPONENT || !magnitude(a)) return sign;
        x = unpack(a, &left);
        y = unpack(b, &right);
    }
    int exponent = left - right + BIAS;
    if (x < y) x <<= 1, exponent--;
    uint32_t inverse = reciprocal(y << (GUARD_BITS + 1) >> (WIDTH - 32));
#if WIDTH == 32
    word quotient = quotient_bits(&x, y, inverse, 24);
#else
    word quotient = (word)quotient_bits(&x, y, inverse, 26) << 27;
    quotient += quotient_bits(&x, y, inverse, 27);
#endif
    return pack(sign, exponent, quotient << (GUARD_BITS - 1) | (x != 0));
}

int SUPPORT(unord, 2)(word a, word b) { return is_nan(a) || is_nan(b); }

INLINE int differ(word a, word b) { return a == b ? is_nan(a) : magnitude(a | b) != 0; }

INLINE int compare(word a, word b, int unordered) {
    if (is_nan(a) || is_nan(b)) return unordered;
    if (a == b || !magnitude(a | b)) return 0;
    return ((signed_word)a < (signed_word)b) != ((signed_word)(a & b) < 0) ? -1 : 1;
}

int SUPPORT(eq, 2)(word a, word b) { return differ(a, b); }
int SUPPORT(ne, 2)(word a, word b) { return differ(a, b); }
int SUPPORT(lt, 2)(word a, word b) { return compare(a, b, 1); }
int SUPPORT(le, 2)(word a, word b) { return compare(a, b, 1); }
int SUPPORT(gt, 2)(word a, word b) { return compare(a, b, -1); }
int SUPPORT(ge, 2)(word a, word b) { return compare(a, b, -1); }

/* Conversions to integers saturate, and take NaN as the largest value, as RISC-V's do. */
#define TO_INTEGER(name, type, bits, is_signed)                                         \
    type name(word a) {                                                                 \
        int exponent = exponent_field(a) - BIAS, negative = (signed_word)a < 0;         \
        if (exponent < 0) return 0;                                                     \
        if (exponent >= bits - is_signed || (negative && !is_signed))                   \
            return ((type)-1 >> is_signed) + (negative && !is_nan(a));                  \
        uint64_t top = (uint64_t)(a << (GUARD_BITS + 1) | SIGN) << (64 - WIDTH);        \
        type value = (type)(top >> (64 - bits)) >> (bits - 1 - exponent);               \
        return negative ? -value : value;                                               \
    }

TO_INTEGER(SUPPORT(fix, si), uint32_t, 32, 1)
TO_INTEGER(SUPPORT(fixuns, si), uint32_t, 32, 0)
TO_INTEGER(SUPPORT(fix, di), uint64_t, 64, 1)
TO_INTEGER(SUPPORT(fixuns, di), uint64_t, 64, 0)

INLINE word from_integer(word sign, uint32_t x) {
    if (!x) return 0;
    int exponent = BIAS + 31;
    if (x < 1u << 16) x <<= 16, exponent -= 16;
    if (x < 1u << 24) x <<= 8, exponent -= 8;
    if (x < 1u << 28) x <<= 4, exponent -= 4;
    if (x < 1u << 30) x <<= 2, exponent -= 2;
    if (x < 1u << 31) x <<= 1, exponent -= 1;
#if WIDTH == 32
    word significand = round_guard_bits(x >> 1 | (x & 1));
#else
    word significand = (word)x << (FRACTION_BITS - 31);
#endif
    return (sign | (word)(exponent - 1) << FRACTION_BITS) + significand;
}

word SUPPORT(floatunsi, )(uint32_t x) { return from_integer(0, x); }
word SUPPORT(floatsi, )(int32_t x) { return from_integer(x < 0 ? SIGN : 0, x < 0 ? 0u - x : x); }
word SUPPORT(floatundi, )(uint64_t x) { return pack_integer(0, x, 0); }
word SUPPORT(floatdi, )(int64_t x) { return pack_integer(x < 0 ? SIGN : 0, x < 0 ? 0ull - x : x, 0); }
