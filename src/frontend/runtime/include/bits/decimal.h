/* Exact decimal numbers, between text and binary floating point. */
#ifndef _BITS_DECIMAL_H
#define _BITS_DECIMAL_H

/* The longest exact expansion of a midpoint between two doubles has 768 digits. */
enum { DECIMAL_DIGITS = 800, DECIMAL_GROWTH = 9 };

/* The value 0.d1d2d3... x 10^point, with no zero at either end of the digits. */
struct decimal {
    int count;
    int point;
    int truncated; /* non-zero digits were dropped from the end */
    char digits[DECIMAL_DIGITS + DECIMAL_GROWTH]; /* '0' to '9' */
};

/* Multiplies by 2^bits. */
void __decimal_scale(struct decimal *number, int bits);
/* Keeps `count` digits, rounding to nearest with ties to even. */
void __decimal_round(struct decimal *number, int count);

/* Writes `value`'s digits so that they stop at `end`, and returns their start. Zero has none. */
static inline char *decimal_digits(char *end, unsigned long long value) {
    unsigned high = value >> 32, low = value;
    while (high) {
        unsigned middle = (high % 10) << 16 | low >> 16;
        unsigned bottom = (middle % 10) << 16 | (low & 0xffff);
        high /= 10;
        low = (middle / 10) << 16 | bottom / 10;
        *--end = '0' + bottom % 10;
    }
    for (; low; low /= 10) *--end = '0' + low % 10;
    return end;
}

/* The value of a digit in any base to 36; more than that for other characters. */
static inline unsigned digit_value(int c) {
    if ((unsigned)(c - '0') < 10) return c - '0';
    return (unsigned)((c | 32) - 'a') < 26 ? (c | 32) - 'a' + 10 : 99;
}

#endif
