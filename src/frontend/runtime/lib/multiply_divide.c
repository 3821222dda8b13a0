/* Multiplication and division by shifting, for machines without those instructions.
   Division by zero gives what RISC-V's instructions give. */
#include <stdint.h>

uint32_t __mulsi3(uint32_t a, uint32_t b) {
    uint32_t steps = a < b ? a : b, addend = a < b ? b : a, product = 0;
    for (; steps; steps >>= 1, addend <<= 1)
        if (steps & 1) product += addend;
    return product;
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
    uint64_t product = (uint64_t)(__mulsi3(a >> 32, b) + __mulsi3(a, b >> 32)) << 32;
    uint64_t addend = (uint32_t)a;
    for (uint32_t steps = b; steps; steps >>= 1, addend <<= 1)
        if (steps & 1) product += addend;
    return product;
}

struct division {
    uint32_t quotient, remainder;
};

static inline struct division divide(uint32_t a, uint32_t b) {
    if (!b) return (struct division){UINT32_MAX, a};
    uint32_t quotient = 0, bit = 1;
    while (b <= a >> 4) b <<= 4, bit <<= 4;
    while (b <= a >> 1) b <<= 1, bit <<= 1;
    for (; bit; b >>= 1, bit >>= 1)
        if (a >= b) a -= b, quotient |= bit;
    return (struct division){quotient, a};
}

static inline uint32_t negate_if(int negative, uint32_t x) { return negative ? -x : x; }

uint32_t __udivsi3(uint32_t a, uint32_t b) { return divide(a, b).quotient; }
uint32_t __umodsi3(uint32_t a, uint32_t b) { return divide(a, b).remainder; }

int32_t __divsi3(int32_t a, int32_t b) {
    return negate_if(b && (a ^ b) < 0, divide(negate_if(a < 0, a), negate_if(b < 0, b)).quotient);
}

int32_t __modsi3(int32_t a, int32_t b) {
    return negate_if(a < 0, divide(negate_if(a < 0, a), negate_if(b < 0, b)).remainder);
}
