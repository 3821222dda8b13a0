/* Integer arithmetic, random numbers and the (empty) environment. */
#include <inttypes.h>
#include <stdlib.h>

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
intmax_t imaxabs(intmax_t x) { return llabs(x); }

div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }

char *getenv(const char *name) { return NULL; }

static uint64_t state = 1;

void srand(unsigned seed) { state = seed; }
void srandom(unsigned seed) { state = seed; }

/* The top bits of Knuth's 64-bit linear congruential generator. */
int rand(void) {
    state = state * 6364136223846793005u + 1;
    return state >> 33;
}

long random(void) { return rand(); }
