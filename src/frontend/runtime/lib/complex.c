/* Complex arithmetic, with the infinities that Annex G of the C standard asks for. */
#include <complex.h>
#include <math.h>

/* Keeps the sign, and turns an infinity into one and all else into zero. */
#define DIRECTION(x) copysign(isinf(x) != 0, x)

#define MULTIPLY(type)                                                                       \
    type real = a * c - b * d, imaginary = a * d + b * c;                                    \
    if (isnan(real) && isnan(imaginary)) {                                                   \
        int left = isinf(a) || isinf(b), right = isinf(c) || isinf(d);                       \
        if (left || right || isinf(a * c) || isinf(b * d) || isinf(a * d) || isinf(b * c)) { \
            if (left || isnan(a)) a = DIRECTION(a);                                          \
            if (left || isnan(b)) b = DIRECTION(b);                                          \
            if (right || isnan(c)) c = DIRECTION(c);                                         \
            if (right || isnan(d)) d = DIRECTION(d);                                         \
            real = INFINITY * (a * c - b * d), imaginary = INFINITY * (a * d + b * c);       \
        }                                                                                    \
    }                                                                                        \
    return __builtin_complex(real, imaginary)

float complex __mulsc3(float a, float b, float c, float d) { MULTIPLY(float); }
double complex __muldc3(double a, double b, double c, double d) { MULTIPLY(double); }

/* Smith's method, which avoids squaring the divisor. */
double complex __divdc3(double a, double b, double c, double d) {
    double real, imaginary;
    if (fabs(c) < fabs(d)) {
        double ratio = c / d, scale = c * ratio + d;
        real = (a * ratio + b) / scale, imaginary = (b * ratio - a) / scale;
    } else {
        double ratio = d / c, scale = d * ratio + c;
        real = (b * ratio + a) / scale, imaginary = (b - a * ratio) / scale;
    }
    if (!isnan(real) || !isnan(imaginary)) return CMPLX(real, imaginary);
    if (c == 0 && d == 0) return CMPLX(copysign(INFINITY, c) * a, copysign(INFINITY, c) * b);
    double size = NAN;
    if ((isinf(a) || isinf(b)) && isfinite(c) && isfinite(d)) size = INFINITY, a = DIRECTION(a), b = DIRECTION(b);
    else if ((isinf(c) || isinf(d)) && isfinite(a) && isfinite(b)) size = 0, c = DIRECTION(c), d = DIRECTION(d);
    return CMPLX(size * (a * c + b * d), size * (b * c - a * d));
}

float complex __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }

double creal(double complex z) { return __real__ z; }
double cimag(double complex z) { return __imag__ z; }
double cabs(double complex z) { return hypot(creal(z), cimag(z)); }
double carg(double complex z) { return atan2(cimag(z), creal(z)); }
double complex conj(double complex z) { return CMPLX(creal(z), -cimag(z)); }

double complex cexp(double complex z) {
    double size = exp(creal(z)), angle = cimag(z);
    return angle == 0 ? CMPLX(size, angle) : CMPLX(size * cos(angle), size * sin(angle));
}

float crealf(float complex z) { return __real__ z; }
float cimagf(float complex z) { return __imag__ z; }
float cabsf(float complex z) { return cabs(z); }
float cargf(float complex z) { return carg(z); }
float complex conjf(float complex z) { return CMPLXF(crealf(z), -cimagf(z)); }
float complex cexpf(float complex z) { return cexp(z); }
