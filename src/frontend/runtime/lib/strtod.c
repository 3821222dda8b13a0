/* Reading floating-point numbers from text, correctly rounded. */
#define WIDTH 64
#include <bits/decimal.h>
#include <bits/ieee.h>
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Exponents beyond these overflow or vanish whatever the digits are. */
enum { MAX_POINT = 400, MAX_EXPONENT = 100000000 };

/* Reads digits with at most one point among them; returns null if there are none. */
static const char *read_digits(const char *at, unsigned base, struct decimal *number) {
    int any = 0, after_point = 0;
    number->count = number->point = number->truncated = 0;
    for (;; at++) {
        if (*at == '.' && !after_point++) continue;
        if (digit_value(*at) >= base) return any ? at : NULL;
        any = 1;
        number->point += !after_point;
        if (*at == '0' && !number->count) number->point--;
        else if (number->count < DECIMAL_DIGITS) number->digits[number->count++] = *at;
        else number->truncated |= *at != '0';
    }
}

static int read_exponent(const char **text, char letter) {
    const char *at = *text;
    if ((*at++ | 32) != letter) return 0;
    int negative = *at == '-', value = 0;
    if (negative || *at == '+') at++;
    for (; isdigit(*at); *text = ++at)
        if (value < MAX_EXPONENT) value = value * 10 + *at - '0';
    return negative ? -value : value;
}

/* The first `count` digits as an integer, made odd if anything follows them. */
static uint64_t leading_digits(const struct decimal *number, unsigned base, int count) {
    uint64_t value = 0;
    int inexact = number->truncated;
    for (int i = 0; i < count; i++)
        value = value * base + (i < number->count ? digit_value(number->digits[i]) : 0);
    for (int i = count; i < number->count; i++) inexact |= number->digits[i] != '0';
    return value | inexact;
}

/* Scales a non-zero number until it has 18 or 19 digits before the point, which is 57 to 64 bits. */
static uint64_t to_binary(struct decimal *number, int *scale) {
    if (number->point > MAX_POINT) number->point = MAX_POINT;
    if (number->point < -MAX_POINT) number->point = -MAX_POINT;
    for (*scale = 0; number->point != 18 && number->point != 19;) {
        int bits = (18 - number->point) * 3;
        __decimal_scale(number, bits);
        *scale -= bits;
    }
    return leading_digits(number, 10, number->point);
}

/* With `odd`, the result is the neighbour with an odd significand, which is safe to round again. */
static double parse(const char *text, char **end, int odd) {
    const char *at = text, *after;
    while (isspace(*at)) at++;
    word sign = *at == '-' ? SIGN : 0, bits = 0;
    if (sign || *at == '+') at++;
    struct decimal number;
    uint64_t integer = 0;
    int scale = 0;
    if (at[0] == '0' && (at[1] | 32) == 'x' && (after = read_digits(at + 2, 16, &number))) {
        scale = read_exponent(&after, 'p') + 4 * (number.point - 16);
        integer = leading_digits(&number, 16, 16);
    } else if ((after = read_digits(at, 10, &number))) {
        number.point += read_exponent(&after, 'e');
        if (number.count) integer = to_binary(&number, &scale);
    } else if (!strncasecmp(at, "inf", 3)) {
        bits = INFINITE, after = at + (strncasecmp(at, "infinity", 8) ? 3 : 8);
    } else if (!strncasecmp(at, "nan", 3)) {
        bits = NOT_A_NUMBER, after = at += 3;
        if (*at == '(') {
            while (isalnum(*++at) || *at == '_') {}
            if (*at == ')') after = at + 1;
        }
    } else {
        sign = 0, after = text;
    }
    if (end) *end = (char *)after;
    if (integer) {
        bits = pack_integer(0, odd ? shift_sticky(integer, 11) : integer, scale + 11 * odd);
        if (bits == INFINITE || bits < HIDDEN) errno = ERANGE;
    }
    return from_bits(sign | bits);
}

double strtod(const char *text, char **end) { return parse(text, end, 0); }
double atof(const char *text) { return strtod(text, NULL); }

float strtof(const char *text, char **end) {
    double wide = parse(text, end, 1);
    float value = wide;
    if (wide != value && !__builtin_isnormal(value) && !is_nan(to_bits(wide))) errno = ERANGE;
    return value;
}
