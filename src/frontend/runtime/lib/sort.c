/* Sorting (Musser's introsort, with insertion sort for short runs) and binary search. */
#include <stdint.h>
#include <stdlib.h>

typedef int (*comparison)(const void *, const void *);
typedef uint32_t __attribute__((may_alias)) word;

enum { SHORT_RUN = 8 };

static inline void swap(char *a, char *b, size_t size) {
    char *end = a + size;
    if (((uintptr_t)a | size) & 3) {
        do {
            char held = *a;
            *a++ = *b, *b++ = held;
        } while (a != end);
    } else {
        do {
            word held = *(word *)a;
            *(word *)a = *(word *)b, *(word *)b = held;
        } while (b += 4, (a += 4) != end);
    }
}

static void sift_down(char *base, size_t root, size_t count, size_t size, comparison compare) {
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        if (child + 1 < count && compare(base + child * size, base + (child + 1) * size) < 0) child++;
        if (compare(base + root * size, base + child * size) >= 0) return;
        swap(base + root * size, base + child * size, size);
    }
}

static void heap_sort(char *base, size_t count, size_t size, comparison compare) {
    for (size_t root = count / 2; root--;) sift_down(base, root, count, size, compare);
    while (--count) swap(base, base + count * size, size), sift_down(base, 0, count, size, compare);
}

/* Partitions around the median of three, and returns the index where that ends up. */
static size_t partition(char *base, size_t count, size_t size, comparison compare) {
    char *low = base + size, *middle = base + count / 2 * size, *high = base + (count - 1) * size;
    if (compare(low, middle) > 0) swap(low, middle, size);
    if (compare(middle, high) > 0) swap(middle, high, size);
    if (compare(low, middle) > 0) swap(low, middle, size);
    swap(base, middle, size);
    for (size_t index = count - 1;; swap(low, high, size)) {
        do low += size;
        while (low < high && compare(low, base) < 0);
        do high -= size, index--;
        while (high >= low && compare(high, base) > 0);
        if (low >= high) return swap(base, high, size), index;
    }
}

static void sort(char *base, size_t count, size_t size, comparison compare, int depth) {
    while (count > SHORT_RUN) {
        if (!depth--) return heap_sort(base, count, size, compare);
        size_t pivot = partition(base, count, size, compare);
        sort(base + (pivot + 1) * size, count - pivot - 1, size, compare, depth);
        count = pivot;
    }
    for (char *next = base + size; next < base + count * size; next += size)
        for (char *at = next; at != base && compare(at - size, at) > 0; at -= size)
            swap(at - size, at, size);
}

void qsort(void *base, size_t count, size_t size, comparison compare) {
    if (count > 1 && size) sort(base, count, size, compare, 2 * (32 - __builtin_clz(count)));
}

void *bsearch(const void *key, const void *base, size_t count, size_t size, comparison compare) {
    while (count) {
        const char *middle = (const char *)base + count / 2 * size;
        int order = compare(key, middle);
        if (!order) return (void *)middle;
        if (order > 0) base = middle + size, count--;
        count /= 2;
    }
    return NULL;
}
