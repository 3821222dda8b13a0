/* 64-bit division from 32-bit division (Knuth's algorithm D on 16-bit digits), and the
   overflow test of a 64-bit product. */
#include <stdint.h>

/* One digit of (*rest : digit) / divisor, where the divisor's top bit is set. */
static inline uint32_t quotient_digit(uint32_t *rest, uint32_t digit, uint32_t divisor) {
    uint32_t top = divisor >> 16, quotient = *rest / top;
    uint32_t have = (*rest - quotient * top) << 16 | digit, need = quotient * (divisor & 0xffff);
    if (have < need) {
        quotient--, have += divisor;
        if (have >= divisor && have < need) quotient--, have += divisor;
    }
    *rest = have - need;
    return quotient;
}

/* A quotient that fits in a word, by a divisor whose top bit is set. */
static inline uint32_t divide_normalised(uint64_t a, uint32_t divisor) {
    uint32_t rest = a >> 32;
    uint32_t high = quotient_digit(&rest, (uint32_t)a >> 16, divisor);
    return high << 16 | quotient_digit(&rest, a & 0xffff, divisor);
}

uint64_t __udivdi3(uint64_t a, uint64_t b) {
    uint32_t a_high = a >> 32, b_high = b >> 32, b_low = b;
    if (!b) return UINT64_MAX;
    if (a < b) return 0;
    if (!a_high) return (uint32_t)a / b_low;
    if (!b_high) {
        uint32_t high = a_high < b_low ? 0 : a_high / b_low;
        int shift = __builtin_clz(b_low);
        a -= (uint64_t)(high * b_low) << 32;
        return (uint64_t)high << 32 | divide_normalised(a << shift, b_low << shift);
    }
    /* Dividing by the divisor's top word overshoots by one at most. */
    int shift = __builtin_clz(b_high);
    uint32_t quotient = (divide_normalised(a >> 1, b << shift >> 32) >> (31 - shift)) - 1;
    return quotient + (a - quotient * b >= b);
}

uint64_t __umoddi3(uint64_t a, uint64_t b) { return a - __udivdi3(a, b) * b; }

static inline uint64_t negate_if(int negative, uint64_t x) { return negative ? -x : x; }

int64_t __divdi3(int64_t a, int64_t b) {
    return negate_if(b && (a ^ b) < 0, __udivdi3(negate_if(a < 0, a), negate_if(b < 0, b)));
}

int64_t __moddi3(int64_t a, int64_t b) { return a - (uint64_t)__divdi3(a, b) * b; }

int64_t __mulodi4(int64_t a, int64_t b, int *overflow) {
    uint64_t x = negate_if(a < 0, a), y = negate_if(b < 0, b);
    uint64_t cross = (x >> 32) * (uint32_t)y + (y >> 32) * (uint32_t)x;
    uint64_t high = cross + ((uint64_t)(uint32_t)x * (uint32_t)y >> 32);
    *overflow = (x >> 32 && y >> 32) || high >> 32 || x * y > (uint64_t)INT64_MAX + ((a ^ b) < 0);
    return (uint64_t)a * b;
}
