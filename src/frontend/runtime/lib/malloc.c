/* The heap: boundary tags and bins by size, after Knuth and Lea. Freed chunks merge with their
   neighbours at once; the untouched end of the heap, `top`, is carved from when no bin serves. */
#include <bits/system.h>
#include <malloc.h>
#include <stdint.h>
#include <string.h>

enum { IN_USE = 1, PREVIOUS_FREE = 2, HEADER = 4, ALIGNMENT = 16 };
enum { EXACT_BINS = 16, BINS = 32, GROWTH = 1 << 16, MAX_REQUEST = 1 << 30 };

/* A free chunk also repeats its size in its last word. */
typedef struct __attribute__((may_alias)) chunk {
    size_t tag;
    struct chunk *next, *previous;
} chunk;

static chunk *bins[BINS];
static uint32_t filled_bins;
static char *top, *heap_end;

static inline size_t size_of(const chunk *c) { return c->tag & -ALIGNMENT; }
static inline chunk *at_offset(void *base, ptrdiff_t bytes) { return (chunk *)((char *)base + bytes); }
static inline size_t chunk_size(size_t bytes) { return (bytes + HEADER + ALIGNMENT - 1) & -ALIGNMENT; }

static inline unsigned bin_of(size_t size) {
    if (size < EXACT_BINS * ALIGNMENT) return size / ALIGNMENT;
    unsigned bin = EXACT_BINS + __builtin_clz(EXACT_BINS * ALIGNMENT) - __builtin_clz(size);
    return bin < BINS ? bin : BINS - 1;
}

static void take_out(chunk *c) {
    if (c->next) c->next->previous = c->previous;
    if (c->previous) {
        c->previous->next = c->next;
        return;
    }
    unsigned bin = bin_of(size_of(c));
    if (!(bins[bin] = c->next)) filled_bins &= ~(1u << bin);
}

static void put_in(chunk *c, size_t size) {
    unsigned bin = bin_of(size);
    *c = (chunk){size, bins[bin], NULL};
    if (c->next) c->next->previous = c;
    bins[bin] = c;
    filled_bins |= 1u << bin;
    at_offset(c, size - HEADER)->tag = size;
    at_offset(c, size)->tag |= PREVIOUS_FREE;
}

static void release(chunk *c) {
    chunk *after = at_offset(c, size_of(c));
    if (c->tag & PREVIOUS_FREE) take_out(c = at_offset(c, -at_offset(c, -HEADER)->tag));
    if ((char *)after == top) {
        top = (char *)c;
        return;
    }
    if (!(after->tag & IN_USE)) take_out(after), after = at_offset(after, size_of(after));
    put_in(c, (char *)after - (char *)c);
}

/* Cuts a chunk in use in two, and returns the second part. */
static chunk *split(chunk *c, size_t size) {
    chunk *rest = at_offset(c, size);
    rest->tag = (size_of(c) - size) | IN_USE;
    c->tag -= size_of(rest);
    return rest;
}

static void *shrink(chunk *c, size_t size) {
    if (size_of(c) != size) release(split(c, size));
    return at_offset(c, HEADER);
}

static __attribute__((noinline)) int grow(size_t size) {
    size_t bytes = (size + 2 * ALIGNMENT + GROWTH - 1) & -GROWTH;
    char *start = system_grow(bytes);
    if (start == (char *)-1) return 0;
    if (start != heap_end) {
        /* The program called `sbrk` itself: fence off the old end. */
        if (top) ((chunk *)top)->tag = IN_USE;
        top = start + (-(uintptr_t)(start + HEADER) & (ALIGNMENT - 1));
    }
    heap_end = start + bytes;
    return 1;
}

static inline int top_holds(size_t size) { return (size_t)(heap_end - top) >= size + HEADER; }

static chunk *find_free(size_t size) {
    unsigned bin = bin_of(size);
    for (chunk *c = bins[bin]; c; c = c->next)
        if (size_of(c) >= size) return c;
    uint32_t larger = filled_bins & -2u << bin;
    return larger ? bins[__builtin_ctz(larger)] : NULL;
}

void *malloc(size_t bytes) {
    if (bytes > MAX_REQUEST) return errno = ENOMEM, NULL;
    size_t size = chunk_size(bytes);
    chunk *c = filled_bins ? find_free(size) : NULL;
    if (c) {
        take_out(c);
        if (size_of(c) == size) at_offset(c, size)->tag &= ~PREVIOUS_FREE;
        else put_in(at_offset(c, size), size_of(c) - size);
    } else {
        if (!top_holds(size) && !grow(size)) return NULL;
        c = (chunk *)top;
        top += size;
    }
    c->tag = size | IN_USE;
    return at_offset(c, HEADER);
}

void free(void *block) {
    if (block) release(at_offset(block, -HEADER));
}

void *calloc(size_t count, size_t size) {
    uint64_t bytes = (uint64_t)count * size;
    void *block = malloc(bytes >> 32 ? SIZE_MAX : bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

void *realloc(void *block, size_t bytes) {
    if (!block || bytes > MAX_REQUEST) return malloc(bytes);
    chunk *c = at_offset(block, -HEADER), *after = at_offset(c, size_of(c));
    size_t size = chunk_size(bytes), missing = size - size_of(c);
    if (size <= size_of(c)) return shrink(c, size);
    if ((char *)after == top && !top_holds(missing) && !grow(missing)) return NULL;
    if ((char *)after == top) {
        top += missing, c->tag += missing;
        return block;
    }
    if (!(after->tag & IN_USE) && size_of(after) >= missing) {
        take_out(after);
        c->tag += size_of(after);
        at_offset(c, size_of(c))->tag &= ~PREVIOUS_FREE;
        return shrink(c, size);
    }
    void *moved = malloc(bytes);
    if (moved) memcpy(moved, block, size_of(c) - HEADER), release(c);
    return moved;
}

void *aligned_alloc(size_t alignment, size_t bytes) {
    if (!alignment || alignment & (alignment - 1)) return errno = EINVAL, NULL;
    char *block = malloc(bytes > MAX_REQUEST ? bytes : bytes + alignment);
    if (!block) return NULL;
    chunk *first = at_offset(block, -HEADER), *c = first;
    size_t gap = -(uintptr_t)block & (alignment - 1);
    if (gap) c = split(first, gap), release(first);
    return shrink(c, chunk_size(bytes));
}

void *memalign(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }

int posix_memalign(void **result, size_t alignment, size_t bytes) {
    void *block = aligned_alloc(alignment, bytes);
    return block ? (*result = block, 0) : errno;
}
