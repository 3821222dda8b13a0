/* Circular functions and their inverses. Arguments are reduced exactly, by Payne and Hanek's method. */
#include <bits/extended.h>

static const extended half_pi = {0xc90fdaa22168c235, 0, 0};

/* The bits of 2 / pi. The binary point follows the first word. */
static const uint64_t two_over_pi[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

/* arctan(1/4), arctan(2/4), arctan(3/4) and arctan(1). */
static const extended quarter_angles[] = {
    {0xfadbafc96406eb15, -3, 0},
    {0xed63382b0dda7b45, -2, 0},
    {0xa4bc7d1934f70924, -1, 0},
    {0xc90fdaa22168c235, -1, 0},
};

struct angle {
    extended rest; /* at most pi / 4 in size */
    unsigned quadrant;
};

INLINE uint64_t bits_from(unsigned position) {
    const uint64_t *at = two_over_pi + position / 64;
    return at[0] << position % 64 | at[1] >> 1 >> (63 - position % 64);
}

static struct angle reduce(double x) {
    if (size_bits(x) < to_bits(M_PI_4)) return (struct angle){widen(x), 0};
    /* Earlier bits of 2 / pi only add whole turns. high:low is the fraction of a turn. */
    unsigned position = exponent_field(to_bits(x)) - BIAS - FRACTION_BITS + 62;
    uint64_t significand = normal_significand(to_bits(x)), low, unused;
    uint64_t carry = multiply_wide(significand, bits_from(position + 128), &unused);
    uint64_t high = multiply_wide(significand, bits_from(position + 64), &low) + significand * bits_from(position);
    low += carry, high += low < carry;

    unsigned quadrant = (high + (SIGN >> 2)) >> 62;
    high = high << 2 | low >> 62, low <<= 2;
    int before = high >> 63, exponent = -1;
    if (before) high = ~high, low = ~low;
    for (; high < SIGN; exponent--) high = high << 1 | low >> 63, low <<= 1;
    extended rest = multiply((extended){high, exponent, before != is_negative(x)}, half_pi);
    return (struct angle){rest, is_negative(x) ? -quadrant : quadrant};
}

/* The sine of the angle that lies `quadrants` further on. */
static extended sine(const struct angle *angle, unsigned quadrants) {
    quadrants += angle->quadrant;
    extended z = negate(square(angle->rest));
    extended value = quadrants & 1 ? __series(__inverse_factorials, 2, 10, z)
                                   : multiply(angle->rest, __series(__inverse_factorials + 1, 2, 9, z));
    return quadrants & 2 ? negate(value) : value;
}

double sin(double x) {
    if (is_special(x)) return size_bits(x) ? NAN : x;
    struct angle angle = reduce(x);
    return narrow(sine(&angle, 0));
}

double cos(double x) {
    if (is_special(x)) return size_bits(x) ? NAN : 1;
    struct angle angle = reduce(x);
    return narrow(sine(&angle, 1));
}

double tan(double x) {
    if (is_special(x)) return size_bits(x) ? NAN : x;
    struct angle angle = reduce(x);
    return narrow(divide(sine(&angle, 0), sine(&angle, 1)));
}

void sincos(double x, double *s, double *c) { *s = sin(x), *c = cos(x); }
void sincosf(float x, float *s, float *c) { *s = sin(x), *c = cos(x); }

/* arctan(t) for t from 0 to about 1, as an offset from the nearest tabulated angle. */
static extended arctangent(extended t) {
    int quarters = nearest_integer(scale(t, 2));
    if (quarters) {
        extended known = scale(from_integer(quarters), -2);
        t = divide(subtract(t, known), add(EXTENDED_ONE, multiply(t, known)));
    }
    extended offset = multiply(t, __series(__inverse_odd_numbers, 1, 10, negate(square(t))));
    return quarters ? add(quarter_angles[quarters - 1], offset) : offset;
}

/* The angle of the point (x, y), whose coordinates may be signed zeros. */
static double direction(extended y, extended x) {
    extended angle = y;
    if (y.significand) {
        int steep = y.exponent > x.exponent || (y.exponent == x.exponent && y.significand > x.significand);
        angle = arctangent(with_sign(steep ? divide(x, y) : divide(y, x), 0));
        if (steep) angle = subtract(half_pi, angle);
    }
    if (x.negative) angle = subtract(scale(half_pi, 1), angle);
    return narrow(with_sign(angle, y.negative));
}

/* An infinity stands in as a number so large that every finite one vanishes beside it. */
static extended coordinate(double x) {
    return with_sign(size_bits(x) == INFINITE ? scale(EXTENDED_ONE, 4 * BIAS) : widen(x), is_negative(x));
}

double atan2(double y, double x) {
    return is_nan(to_bits(x)) || is_nan(to_bits(y)) ? NAN : direction(coordinate(y), coordinate(x));
}

double atan(double x) { return atan2(x, 1); }

static extended other_side(extended x) { return root(multiply(subtract(EXTENDED_ONE, x), add(EXTENDED_ONE, x))); }

double asin(double x) { return size_bits(x) > ONE_BITS ? NAN : direction(coordinate(x), other_side(widen(x))); }
double acos(double x) { return size_bits(x) > ONE_BITS ? NAN : direction(other_side(widen(x)), widen(x)); }

FLOAT_FORM(sin)
FLOAT_FORM(cos)
FLOAT_FORM(tan)
FLOAT_FORM(asin)
FLOAT_FORM(acos)
FLOAT_FORM(atan)
FLOAT_FORM_2(atan2)
