/* printf's %f, %e, %g and %a, correctly rounded from the exact expansion of a double. */
#define WIDTH 64
#include <bits/decimal.h>
#include <bits/format.h>
#include <bits/ieee.h>

/* Prints the digits at positions `from` up to `end`; those outside the number are zeros. */
static __attribute__((noinline)) void print_digits(struct conversion *to,
                                                   const struct decimal *number, int from, int end) {
    int zeros = (end < 0 ? end : 0) - from, last = end < number->count ? end : number->count;
    if (zeros > 0) __print_repeated(to, '0', zeros), from += zeros;
    if (last > from) __print_text(to, number->digits + from, last - from), from = last;
    __print_repeated(to, '0', end - from);
}

static void expand_decimal(struct decimal *number, word significand, int exponent) {
    char buffer[20], *end = buffer + sizeof buffer;
    for (char *at = decimal_digits(end, significand); at != end; at++)
        number->digits[number->count++] = *at;
    if (significand) number->point = number->count;
    __decimal_scale(number, exponent - FRACTION_BITS);
}

static void expand_hexadecimal(struct decimal *number, word significand, int precision, int upper) {
    if (precision >= 0 && precision < FRACTION_BITS / 4) {
        word unit = HIDDEN >> 4 * precision;
        significand = (significand + unit / 2 - !(significand & unit)) & -unit;
    }
    for (; significand; significand = (significand & (HIDDEN - 1)) << 4) {
        int digit = significand >> FRACTION_BITS;
        number->digits[number->count++] = digit < 10 ? '0' + digit : (upper ? 'A' : 'a') + digit - 10;
    }
}

/* Rounds for %e, %f or %g, settles the digits after the point, and returns 'e' or 'f'. */
static char round_for(struct conversion *to, char style, struct decimal *number) {
    if (to->precision < 0) to->precision = 6;
    if (style == 'g' && to->precision) to->precision--;
    __decimal_round(number, to->precision + (style == 'f' ? number->point : 1));
    if (style != 'g') return style;
    int fixed = number->point > -4 && number->point <= to->precision + 1;
    int significant = to->flags & FLAG_ALTERNATE ? to->precision + 1 : number->count;
    int before = fixed ? number->point : 1;
    to->precision = significant > before ? significant - before : 0;
    return fixed ? 'f' : 'e';
}

/* Writes an exponent so that it stops at `end`, and returns its start. */
static char *exponent_text(char *end, char letter, int exponent, int least_digits) {
    char *start = decimal_digits(end, (unsigned)(exponent < 0 ? -exponent : exponent));
    if (end - start < least_digits) *--start = '0';
    if (end - start < least_digits) *--start = '0';
    *--start = exponent < 0 ? '-' : '+';
    *--start = letter;
    return start;
}

void __print_float(struct conversion *to, char letter, uint64_t bits) {
    char style = letter | 32, prefix[3], suffix[8], *suffix_end = suffix + sizeof suffix;
    char *suffix_start = suffix_end;
    int upper = letter != style, field = exponent_field(bits);
    int exponent = (field ? field : 1) - BIAS;
    word significand = field ? normal_significand(bits) : magnitude(bits);
    prefix[0] = sign_character(bits >> 63, to->flags);
    int prefix_length = prefix[0] != 0;
    struct decimal number;
    number.count = number.truncated = 0, number.point = 1;

    if (field == TOP_EXPONENT) {
        const char *name = is_nan(bits) ? "nan" : "inf";
        for (; *name; name++) number.digits[number.count++] = *name - 32 * upper;
        number.point = number.count;
        to->precision = 0, to->flags &= FLAG_LEFT;
    } else if (style == 'a') {
        prefix[prefix_length++] = '0', prefix[prefix_length++] = upper ? 'X' : 'x';
        expand_hexadecimal(&number, significand, to->precision, upper);
        if (to->precision < 0) to->precision = number.count ? number.count - 1 : 0;
        suffix_start = exponent_text(suffix_end, upper ? 'P' : 'p', significand ? exponent : 0, 1);
    } else {
        expand_decimal(&number, significand, exponent);
        if (round_for(to, style, &number) == 'e') {
            suffix_start = exponent_text(suffix_end, upper ? 'E' : 'e', number.point - 1, 2);
            number.point = 1;
        }
    }

    int whole = number.point > 0 ? number.point : 1;
    int has_point = to->precision || to->flags & FLAG_ALTERNATE;
    int length = whole + has_point + to->precision + (suffix_end - suffix_start);
    int after = __print_field_start(to, prefix, prefix_length, length);
    print_digits(to, &number, number.point - whole, number.point);
    __print_text(to, ".", has_point);
    print_digits(to, &number, number.point, number.point + to->precision);
    __print_text(to, suffix_start, suffix_end - suffix_start);
    __print_repeated(to, ' ', after);
}
