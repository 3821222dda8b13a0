/* Exponentials, logarithms, powers, and the functions that are formulas in them. */
#include <bits/extended.h>

static const extended ln2 = {0xb17217f7d1cf79ac, -1, 0}, log2_e = {0xb8aa3b295c17f0bc, 0, 0};
static const extended log10_2 = {0x9a209a84fbcff799, -2, 0}, inverse_root_pi = {0x906eba8214db688d, -1, 0};
/* ln 2 in two parts, the first short enough that its multiples are exact. */
static const extended ln2_high = {0xb17217f7d1cf0000, -1, 0}, ln2_low = {0xf35793c7673007e6, -50, 0};

#define ROOT_2_SIGNIFICAND 0xb504f333f9de6484

/* e^x - 1 for |x| <= ln 2 / 2. */
static extended small_expm1(extended x) { return multiply(x, __series(__inverse_factorials + 1, 1, 14, x)); }

/* A power to 2048 or more overflows or vanishes, whatever its exact size. */
INLINE extended clamp(extended x) { return x.exponent > 11 ? (extended){SIGN, 12, x.negative} : x; }

static extended two_to(extended x) {
    x = clamp(x);
    int whole = nearest_integer(x);
    return scale(add(EXTENDED_ONE, small_expm1(multiply(subtract(x, from_integer(whole)), ln2))), whole);
}

static extended e_to(extended x) {
    x = clamp(x);
    int whole = nearest_integer(multiply(x, log2_e));
    if (whole) {
        extended times = from_integer(-whole);
        x = add(add(x, multiply(times, ln2_high)), multiply(times, ln2_low));
    }
    return scale(add(EXTENDED_ONE, small_expm1(x)), whole);
}

static extended e_to_minus_one(extended x) {
    return x.exponent < -2 ? small_expm1(x) : subtract(e_to(x), EXTENDED_ONE);
}

/* ln(1 + x) = 2 artanh(x / (2 + x)), for 1 + x within a factor of root 2 of one. */
static extended small_log1p(extended x) {
    extended s = divide(x, add(scale(EXTENDED_ONE, 1), x));
    return scale(multiply(s, __series(__inverse_odd_numbers, 1, 12, square(s))), 1);
}

static extended log_2(extended x) {
    int whole = x.exponent + (x.significand > ROOT_2_SIGNIFICAND);
    return add(from_integer(whole), multiply(small_log1p(subtract(scale(x, -whole), EXTENDED_ONE)), log2_e));
}

static extended log_one_plus(extended x) {
    return x.exponent < -2 ? small_log1p(x) : multiply(log_2(add(EXTENDED_ONE, x)), ln2);
}

static double special_exp(double x) { return !size_bits(x) ? 1 : to_bits(x) == (SIGN | INFINITE) ? 0 : x; }

double exp(double x) { return is_special(x) ? special_exp(x) : narrow(e_to(widen(x))); }
double exp2(double x) { return is_special(x) ? special_exp(x) : narrow(two_to(widen(x))); }

double expm1(double x) {
    return !is_special(x) ? narrow(e_to_minus_one(widen(x))) : to_bits(x) == (SIGN | INFINITE) ? -1 : x;
}

static double logarithm(double x, const extended *of_two) {
    if (!size_bits(x)) return -INFINITY;
    if (to_bits(x) >= INFINITE) return to_bits(x) == INFINITE ? x : NAN;
    return narrow(multiply(log_2(widen(x)), *of_two));
}

double log(double x) { return logarithm(x, &ln2); }
double log2(double x) { return logarithm(x, &EXTENDED_ONE); }
double log10(double x) { return logarithm(x, &log10_2); }

double log1p(double x) {
    if (to_bits(x) >= (SIGN | ONE_BITS)) return log(x + 1);
    return is_special(x) ? x : narrow(log_one_plus(widen(x)));
}

enum parity { FRACTIONAL, ODD, EVEN };

static enum parity parity_of(double x) {
    int exponent = exponent_field(to_bits(x)) - BIAS;
    if (exponent < 0) return FRACTIONAL;
    if (exponent > FRACTION_BITS) return EVEN;
    word from_units = normal_significand(to_bits(x)) << (GUARD_BITS + 1 + exponent);
    return magnitude(from_units) ? FRACTIONAL : from_units ? ODD : EVEN;
}

double pow(double x, double y) {
    if (!size_bits(y) || to_bits(x) == ONE_BITS) return 1;
    if (is_nan(to_bits(x)) || is_nan(to_bits(y))) return NAN;
    enum parity parity = is_negative(x) ? parity_of(y) : EVEN;
    if (is_special(x) || is_special(y)) {
        if (size_bits(x) == ONE_BITS) return 1;
        word size = (size_bits(x) > ONE_BITS) != is_negative(y) ? INFINITE : 0;
        return from_bits(parity == ODD ? SIGN | size : size);
    }
    if (parity == FRACTIONAL) return NAN;
    return narrow(with_sign(two_to(multiply(widen(y), log_2(with_sign(widen(x), 0)))), parity == ODD));
}

INLINE extended size_of(double x) { return with_sign(widen(x), 0); }
INLINE double signed_like(double x, extended size) { return narrow(with_sign(size, is_negative(x))); }

double cbrt(double x) {
    if (is_special(x)) return x;
    extended size = size_of(x);
    int third = size.exponent / 3;
    return signed_like(x, scale(two_to(divide(log_2(scale(size, -3 * third)), from_integer(3))), third));
}

double hypot(double x, double y) {
    if (size_bits(x) == INFINITE || size_bits(y) == INFINITE) return INFINITY;
    if (is_nan(to_bits(x)) || is_nan(to_bits(y))) return NAN;
    return narrow(root(add(square(widen(x)), square(widen(y)))));
}

double sinh(double x) {
    if (is_special(x)) return x;
    extended t = e_to_minus_one(size_of(x));
    return signed_like(x, scale(add(t, divide(t, add(t, EXTENDED_ONE))), -1));
}

double cosh(double x) {
    if (is_special(x)) return special_exp(from_bits(size_bits(x)));
    extended t = e_to(size_of(x));
    return narrow(scale(add(t, divide(EXTENDED_ONE, t)), -1));
}

double tanh(double x) {
    if (is_special(x)) return size_bits(x) == INFINITE ? signed_like(x, EXTENDED_ONE) : x;
    extended t = e_to_minus_one(scale(size_of(x), 1));
    return signed_like(x, divide(t, add(t, scale(EXTENDED_ONE, 1))));
}

double asinh(double x) {
    if (is_special(x)) return x;
    extended t = size_of(x), squared = square(t);
    return signed_like(x, log_one_plus(add(t, divide(squared, add(EXTENDED_ONE, root(add(EXTENDED_ONE, squared)))))));
}

double acosh(double x) {
    if (to_bits(x) < ONE_BITS || to_bits(x) >= INFINITE) return to_bits(x) == INFINITE ? x : NAN;
    extended t = subtract(widen(x), EXTENDED_ONE);
    return narrow(log_one_plus(add(t, root(add(scale(t, 1), square(t))))));
}

double atanh(double x) {
    if (size_bits(x) >= ONE_BITS) return size_bits(x) == ONE_BITS ? x * INFINITY : NAN;
    extended t = size_of(x);
    return signed_like(x, scale(log_one_plus(divide(scale(t, 1), subtract(EXTENDED_ONE, t))), -1));
}

static extended gaussian(extended x) { return multiply(inverse_root_pi, e_to(negate(square(x)))); }

/* erf by a series of positive terms, for |x| < 1.5. */
static extended small_erf(extended x) {
    extended step = scale(square(x), 1), term = x, sum = x;
    for (int n = 3; term.significand && term.exponent > sum.exponent - 64; n += 2)
        sum = add(sum, term = divide(multiply(term, step), from_integer(n)));
    return scale(multiply(sum, gaussian(x)), 1);
}

/* erfc by Laplace's continued fraction, for x >= 1.5. */
static extended large_erfc(extended x) {
    if (x.exponent > 4) return from_integer(0);
    extended fraction = x;
    for (int n = 12 + nearest_integer(divide(from_integer(300), square(x))); n; n--)
        fraction = add(x, divide(scale(from_integer(n), -1), fraction));
    /* The square must be exact, so it is taken in two parts. */
    extended head = x;
    head.significand &= 0xffffffff00000000;
    extended correction = e_to(multiply(subtract(head, x), add(head, x)));
    return divide(multiply(gaussian(head), correction), fraction);
}

double erf(double x) {
    if (is_nan(to_bits(x))) return x;
    return signed_like(x, fabs(x) < 1.5 ? small_erf(size_of(x)) : subtract(EXTENDED_ONE, large_erfc(size_of(x))));
}

double erfc(double x) {
    if (is_nan(to_bits(x))) return x;
    if (fabs(x) < 1.5) return narrow(subtract(EXTENDED_ONE, small_erf(widen(x))));
    extended tail = large_erfc(size_of(x));
    return narrow(is_negative(x) ? subtract(scale(EXTENDED_ONE, 1), tail) : tail);
}

FLOAT_FORM(exp)
FLOAT_FORM(exp2)
FLOAT_FORM(expm1)
FLOAT_FORM(log)
FLOAT_FORM(log2)
FLOAT_FORM(log10)
FLOAT_FORM(log1p)
FLOAT_FORM(cbrt)
FLOAT_FORM(sinh)
FLOAT_FORM(cosh)
FLOAT_FORM(tanh)
FLOAT_FORM(asinh)
FLOAT_FORM(acosh)
FLOAT_FORM(atanh)
FLOAT_FORM(erf)
FLOAT_FORM(erfc)
FLOAT_FORM_2(pow)
FLOAT_FORM_2(hypot)
