/* Soft float for `float`, and conversion from and to `double`. */
#define WIDTH 32
#include <bits/soft_float.h>

uint64_t __extendsfdf2(word a) {
    uint64_t sign = (uint64_t)(a & SIGN) << 32;
    if (!magnitude(a)) return sign;
    if (exponent_field(a) == TOP_EXPONENT)
        return is_nan(a) ? 0x7ff8ull << 48 : sign | 0x7ffull << 52;
    int exponent;
    uint64_t significand = unpack(a, &exponent);
    return (sign | (uint64_t)(exponent - 1 - BIAS + 1023) << 52) + (significand << 29);
}

word __truncdfsf2(uint64_t a) {
    word high = a >> 32, low = a, sign = high & SIGN;
    int exponent = magnitude(high) >> 20;
    if (exponent == 0x7ff && (high << 12 | low)) return NOT_A_NUMBER;
    word significand = (high << 11 | SIGN) >> 1 | low >> 22 | (low << 10 != 0);
    return pack(sign, exponent - 1023 + BIAS, significand);
}
