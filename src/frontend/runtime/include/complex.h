/* Complex numbers in float and double. */
#ifndef _COMPLEX_H
#define _COMPLEX_H

#define complex _Complex
#define _Complex_I (__extension__ 1.0iF)
#define I _Complex_I
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))

double creal(double complex);
double cimag(double complex);
double cabs(double complex);
double carg(double complex);
double complex conj(double complex);
double complex cexp(double complex);

float crealf(float complex);
float cimagf(float complex);
float cabsf(float complex);
float cargf(float complex);
float complex conjf(float complex);
float complex cexpf(float complex);

#endif
