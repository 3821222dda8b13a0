/* Comparisons with NaN, conversions, and the builtins that work on a float's bits. */
#include "../check.h"
#include <math.h>

#define COMPARISONS(type) do { \
    type one = hide((type)1), two = hide((type)2), nan = hide((type)NAN), zero = hide((type)-0.0); \
    CHECK(one < two && one <= one && two > one && two >= two && one != two && zero == 0); \
    CHECK(!(nan < one) && !(nan <= one) && !(nan > one) && !(nan >= one) && !(nan == nan) && nan != nan); \
    CHECK(isunordered(one, nan) && !isunordered(one, two) && islessgreater(one, two) && !islessgreater(nan, two)); \
    CHECK(isnan(nan) && isinf(one / zero) && isfinite(two) && !isnormal(zero) && signbit(zero) && !signbit(-zero)); \
    CHECK(fpclassify(zero) == FP_ZERO && fpclassify(one * two - one) == FP_NORMAL); \
} while (0)

int main(void) {
    COMPARISONS(float);
    COMPARISONS(double);
    COMPARISONS(long double);
    long double third = hide(1.0L) / 3;
    CHECK(third == 1.0L / 3 && third * 3 == 1 && third - (double)third == 1.0L / 3 - 1.0 / 3 && (int)(third * -10) == -3);
    char text[8];
    CHECK(sprintf(text, "%.2Lf %d", third + hide(1LL), 7) == 6 && text[0] == '1' && text[3] == '3' && text[5] == '7');
    CHECK((int)hide(-2.9f) == -2 && (unsigned)hide(3e9f) == 3000000000u && (signed char)hide(-100.5) == -100);
    CHECK((long long)hide(-1e15) == -1000000000000000 && (unsigned long long)hide(0x1p63f) == 1ull << 63);
    CHECK((float)hide(16777217) == 16777216.0f && (double)hide(4000000000u) == 4e9 && (float)hide((short)-3) == -3);
    CHECK((double)hide(-(1LL << 53)) == -0x1p53 && (float)hide(0.1) == 0.1f && (double)hide(0.5f) == 0.5);
    CHECK(copysign(hide(3.0), hide(-0.0)) == -3 && fabsf(hide(-1.5f)) == 1.5f && fmod(hide(7.5), 2) == 1.5);
    CHECK(fmax(hide(1.0), hide((double)NAN)) == 1 && sqrtf(hide(2.25f)) == 1.5f && floor(hide(-0.5)) == -1);
    /* A fused multiply and add would give 2^-24. */
    float x = hide(1 + 0x1p-12f);
    CHECK(x * x + hide(-1 - 0x1p-11f) == 0);
}
