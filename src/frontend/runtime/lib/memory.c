/* Copying, filling and measuring a word at a time. Every access is aligned. */
#include <stdint.h>
#include <strings.h>

typedef uint32_t __attribute__((may_alias)) word;

static inline unsigned misalignment(const void *pointer) { return (uintptr_t)pointer & 3; }

/* Copies upwards, so `memmove` may use it when the target lies below the source. */
static inline __attribute__((always_inline)) void copy_up(uint8_t *to, const uint8_t *from,
                                                          size_t count) {
    uint8_t *end = to + count;
    if (count >= 8) {
        while (misalignment(to)) *to++ = *from++;
        uint8_t *words_end = end - misalignment(end);
        unsigned skew = misalignment(from);
        if (!skew) {
            for (uint8_t *stop = to + ((end - to) & -32); to != stop; to += 32, from += 32) {
                const word *in = (const word *)from;
                word *out = (word *)to;
                word a = in[0], b = in[1], c = in[2], d = in[3];
                out[0] = a, out[1] = b, out[2] = c, out[3] = d;
                a = in[4], b = in[5], c = in[6], d = in[7];
                out[4] = a, out[5] = b, out[6] = c, out[7] = d;
            }
            for (; to != words_end; to += 4, from += 4) *(word *)to = *(const word *)from;
        } else {
            const word *in = (const word *)(from - skew);
            word held = *in;
            for (; to != words_end; to += 4) {
                word next = *++in;
                *(word *)to = held >> 8 * skew | next << (32 - 8 * skew);
                held = next;
            }
            from = (const uint8_t *)in + skew;
        }
    }
    while (to != end) *to++ = *from++;
}

void *memcpy(void *target, const void *source, size_t count) {
    copy_up(target, source, count);
    return target;
}

void *memmove(void *target, const void *source, size_t count) {
    if ((uintptr_t)target - (uintptr_t)source >= count) {
        copy_up(target, source, count);
        return target;
    }
    uint8_t *start = target, *to = start + count;
    const uint8_t *from = (const uint8_t *)source + count;
    if (count >= 8 && misalignment(to) == misalignment(from)) {
        while (misalignment(to)) *--to = *--from;
        for (uint8_t *stop = to - ((to - start) & -4); to != stop;)
            *(word *)(to -= 4) = *(const word *)(from -= 4);
    }
    while (to != start) *--to = *--from;
    return target;
}

void *memset(void *target, int byte, size_t count) {
    uint8_t *to = target, *end = to + count;
    if (count >= 8) {
        word fill = (uint8_t)byte * 0x01010101u;
        while (misalignment(to)) *to++ = byte;
        for (uint8_t *stop = to + ((end - to) & -32); to != stop; to += 32) {
            word *out = (word *)to;
            out[0] = out[1] = out[2] = out[3] = out[4] = out[5] = out[6] = out[7] = fill;
        }
        for (uint8_t *stop = end - misalignment(end); to != stop; to += 4) *(word *)to = fill;
    }
    while (to != end) *to++ = byte;
    return target;
}

int memcmp(const void *left, const void *right, size_t count) {
    const uint8_t *a = left, *b = right, *end = a + count;
    if (!(misalignment(a) | misalignment(b)))
        for (const uint8_t *stop = a + (count & -4); a != stop; a += 4, b += 4)
            if (*(const word *)a != *(const word *)b) break;
    for (; a != end; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

int bcmp(const void *left, const void *right, size_t count) { return memcmp(left, right, count); }

size_t strlen(const char *text) {
    const char *at = text;
    for (; misalignment(at); at++)
        if (!*at) return at - text;
    /* Subtracting one from each byte borrows into the top bit of the first zero byte. */
    while (!((*(const word *)at - 0x01010101) & ~*(const word *)at & 0x80808080)) at += 4;
    while (*at) at++;
    return at - text;
}
