/* Reading integers from text. */
#include <bits/decimal.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

/* Reads a number of the type whose largest value is `max`. */
static uint64_t parse(const char *text, char **end, unsigned base, uint64_t max, int is_signed) {
    const char *at = text;
    if (end) *end = (char *)text;
    if (base == 1 || base > 36) return errno = EINVAL, 0;
    while (isspace(*at)) at++;
    int negative = *at == '-', overflow = 0;
    if (negative || *at == '+') at++;
    if ((base == 0 || base == 16) && at[0] == '0' && (at[1] | 32) == 'x' && isxdigit(at[2]))
        base = 16, at += 2;
    if (base == 0) base = *at == '0' ? 8 : 10;

    const char *first = at;
    uint64_t value = 0;
    for (unsigned digit; (digit = digit_value(*at)) < base; at++) {
        uint64_t low = (uint64_t)(uint32_t)value * base + digit;
        uint64_t high = (value >> 32) * base + (low >> 32);
        overflow |= high >> 32;
        value = high << 32 | (uint32_t)low;
    }
    if (end && at != first) *end = (char *)at;
    max += is_signed && negative;
    if (overflow || value > max) return errno = ERANGE, max;
    return negative ? -value : value;
}

long strtol(const char *text, char **end, int base) { return parse(text, end, base, LONG_MAX, 1); }

unsigned long strtoul(const char *text, char **end, int base) {
    return parse(text, end, base, ULONG_MAX, 0);
}

long long strtoll(const char *text, char **end, int base) {
    return parse(text, end, base, LLONG_MAX, 1);
}

unsigned long long strtoull(const char *text, char **end, int base) {
    return parse(text, end, base, ULLONG_MAX, 0);
}

intmax_t strtoimax(const char *text, char **end, int base) { return strtoll(text, end, base); }
uintmax_t strtoumax(const char *text, char **end, int base) { return strtoull(text, end, base); }
int atoi(const char *text) { return strtol(text, NULL, 10); }
long atol(const char *text) { return strtol(text, NULL, 10); }
long long atoll(const char *text) { return strtoll(text, NULL, 10); }
