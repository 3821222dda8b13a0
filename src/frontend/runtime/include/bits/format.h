/* What the printf and scanf families share. */
#ifndef _BITS_FORMAT_H
#define _BITS_FORMAT_H

#include <bits/stream.h>
#include <stdint.h>

enum { FLAG_LEFT = 1, FLAG_PLUS = 2, FLAG_SPACE = 4, FLAG_ALTERNATE = 8, FLAG_ZERO = 16 };

struct conversion {
    FILE *stream;
    int written;
    unsigned flags;
    int width;
    int precision; /* negative when absent */
};

void __print_text(struct conversion *to, const char *text, int length);
void __print_repeated(struct conversion *to, char c, int count);
/* Pads a field of `length` bytes after `prefix` on the left; returns the spaces due on its right. */
int __print_field_start(struct conversion *to, const char *prefix, int prefix_length, int length);
void __print_float(struct conversion *to, char letter, uint64_t bits);
void __print_long_double(struct conversion *to, char letter, const long double *value);

/* The body of a variadic function that hands the `arguments` after its `format` on. */
#define FORWARD(call)            \
    va_list arguments;           \
    va_start(arguments, format); \
    int result = call;           \
    va_end(arguments);           \
    return result

static inline char sign_character(int negative, unsigned flags) {
    return negative ? '-' : flags & FLAG_PLUS ? '+' : flags & FLAG_SPACE ? ' ' : 0;
}

static inline int read_count(const char **text) {
    unsigned count = 0;
    while ((unsigned)(**text - '0') < 10) count = count * 10 + (*(*text)++ - '0');
    return count & __INT_MAX__;
}

/* Reads a length modifier and returns the size of the integer that it names; 0 if there is none. */
static inline int read_size(const char **text) {
    char letter = *(*text)++;
    if (letter == 'l') return **text == 'l' ? (++*text, 8) : 4;
    if (letter == 'h') return **text == 'h' ? (++*text, 1) : 2;
    if (letter == 'z' || letter == 't') return 4;
    if (letter == 'j' || letter == 'L') return 8;
    --*text;
    return 0;
}

static inline void store_integer(void *place, int size, uint64_t value) {
    /* The place may hold an int, a long or a pointer. */
    typedef uint32_t __attribute__((may_alias)) any_word;
    if (size == 1) *(uint8_t *)place = value;
    else if (size == 2) *(uint16_t *)place = value;
    else if (size == 8) *(uint64_t *)place = value;
    else *(any_word *)place = value;
}

#endif
