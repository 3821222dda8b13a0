/* Integer arithmetic, random numbers and the environment, which is empty. */
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>

int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }
intmax_t imaxabs(intmax_t x) { return llabs(x); }

div_t div(int a, int b) { return (div_t){a / b, a % b}; }
ldiv_t ldiv(long a, long b) { return (ldiv_t){a / b, a % b}; }
lldiv_t lldiv(long long a, long long b) { return (lldiv_t){a / b, a % b}; }

char *getenv(const char *name) { return NULL; }

char *setlocale(int category, const char *name) {
    return !name || !name[0] || (name[0] == 'C' && !name[1]) ? "C" : NULL;
}

struct lconv *localeconv(void) {
    enum { UNSET = CHAR_MAX };
    static struct lconv c = {".", "", "", "", "", "", "", "", "", "", UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, UNSET, UNSET};
    return &c;
}

static uint64_t state = 1;

void srand(unsigned seed) { state = seed; }
void srandom(unsigned seed) { state = seed; }

/* The top bits of Knuth's 64-bit linear congruential generator. */
int rand(void) {
    state = state * 6364136223846793005u + 1;
    return state >> 33;
}

long random(void) { return rand(); }

/* POSIX fixes this generator, so its numbers are those of any other system. */
static uint64_t state48;

static uint64_t next48(void) { return state48 = (state48 * 0x5deece66d + 11) & 0xffffffffffff; }

void srand48(long seed) { state48 = (uint64_t)(uint32_t)seed << 16 | 0x330e; }
long lrand48(void) { return next48() >> 17; }
double drand48(void) { return next48() * 0x1p-48; }
