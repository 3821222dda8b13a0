/* Loops whose arrays really overlap, each against a twin that is volatile and so runs as it is written. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))
enum { WORDS = 192, MIDDLE = 96 };

#define BOTH(name, type, body)                                                                    \
    KEPT static void name(type *a, type *b, int n) { for (int i = 0; i < n; i++) { body; } }      \
    KEPT static void name##_twin(volatile type *a, volatile type *b, int n) { for (int i = 0; i < n; i++) { body; } }

BOTH(up, uint32_t, a[i] = b[i] * 3 + 1)
BOTH(down, uint32_t, a[-i] = b[-i] * 5 + 2)
BOTH(crossing, uint32_t, a[i] = b[-i] * 7 + 3)
BOTH(strided, uint32_t, a[2 * i] += b[i] ^ 9)
BOTH(fixed, uint32_t, a[i] = b[0] * 3 + a[i])
BOTH(gathering, uint32_t, a[0] += b[i] * 3)
BOTH(conditional, uint32_t, if (b[i] & 4) a[i] = b[i] * 3 + 1)
BOTH(nested, uint32_t, if (b[i] & 1) { if (a[i] & 2) b[i + 1] += 5; else a[i] ^= b[i - 1]; })
BOTH(indirect, uint32_t, a[b[i] & 7] += b[i + 1])
BOTH(bytes, uint8_t, a[i] = b[i] + b[i + 1] + 1)
#define AT(d) BOTH(ahead##d, uint32_t, a[i + d] = a[i] * 3 + b[0]) BOTH(behind##d, uint32_t, a[i - d] = a[i] * 3 + 1)
AT(1) AT(2) AT(3) AT(4) AT(5) AT(6) AT(7) AT(8) AT(9)

/* `restrict` holds within one call, and so within one iteration only. */
static inline void step(uint32_t *restrict to, const uint32_t *restrict from) { *to = *from * 3 + 1; }
KEPT static void stepwise(uint32_t *a, uint32_t *b, int n) { for (int i = 0; i < n; i++) if (a != b) step(a + i, b + i); }
KEPT static void stepwise_twin(volatile uint32_t *a, volatile uint32_t *b, int n) {
    for (int i = 0; i < n; i++) if (a != b) a[i] = b[i] * 3 + 1;
}

KEPT static void punned(uint32_t *a, uint32_t *b, int n) {
    for (int i = 0; i < n; i++) {
        uint16_t half;
        memcpy(&half, b + i, sizeof half);
        a[i] = half * 3u + 1;
    }
}
KEPT static void punned_twin(volatile uint32_t *a, volatile uint32_t *b, int n) {
    for (int i = 0; i < n; i++) a[i] = (b[i] & 0xffff) * 3 + 1;
}

KEPT static void bump(uint32_t *cell) { *cell += 11; }
KEPT static void calling(uint32_t *a, uint32_t *b, int n) {
    for (int i = 0; i < n; i++) {
        a[i] = i;
        uint32_t in_flight = b[i];
        bump(b + i);
        a[i + 1] += in_flight + b[i];
    }
}
KEPT static void calling_twin(volatile uint32_t *a, volatile uint32_t *b, int n) {
    for (int i = 0; i < n; i++) {
        a[i] = i;
        uint32_t in_flight = b[i];
        b[i] += 11;
        a[i + 1] += in_flight + b[i];
    }
}

/* Allocated memory takes the type of each store, so the read of the old type must come first. */
KEPT static uint32_t retyping(uint32_t *words, float *floats, int n) {
    uint32_t sum = 0;
    for (int i = 0; i < n; i++) sum += words[i], floats[i] = 1.0f;
    return sum;
}

static uint32_t fast[WORDS], slow[WORDS];
static int failures;

#define CHECK(name, type)                                                                         \
    for (int distance = -9; distance <= 9; distance++)                                            \
        for (int n = 0; n <= 40; n += 1 + n / 4) {                                                \
            for (uint32_t i = 0; i < WORDS; i++) fast[i] = slow[i] = i * 2654435761u >> 7;        \
            name((type *)(fast + MIDDLE), (type *)(fast + MIDDLE) + distance, n);                 \
            name##_twin((type *)(slow + MIDDLE), (type *)(slow + MIDDLE) + distance, n);          \
            if (memcmp(fast, slow, sizeof fast)) printf(#name " %d %d\n", distance, n), failures++; \
        }
#define CHECK_AT(d) CHECK(ahead##d, uint32_t) CHECK(behind##d, uint32_t)

int main(void) {
    CHECK(up, uint32_t) CHECK(down, uint32_t) CHECK(crossing, uint32_t) CHECK(strided, uint32_t)
    CHECK(fixed, uint32_t) CHECK(gathering, uint32_t) CHECK(conditional, uint32_t) CHECK(nested, uint32_t)
    CHECK(indirect, uint32_t) CHECK(bytes, uint8_t) CHECK(stepwise, uint32_t) CHECK(punned, uint32_t)
    CHECK(calling, uint32_t)
    CHECK_AT(1) CHECK_AT(2) CHECK_AT(3) CHECK_AT(4) CHECK_AT(5) CHECK_AT(6) CHECK_AT(7) CHECK_AT(8) CHECK_AT(9)
    for (int n = 0; n < 40; n++) {
        void *cells = malloc(4 * n + 4);
        for (int i = 0; i < n; i++) ((uint32_t *)cells)[i] = i;
        if (retyping(cells, cells, n) != n * (n - 1u) / 2) printf("retyping %d\n", n), failures++;
    }
    return failures != 0;
}
