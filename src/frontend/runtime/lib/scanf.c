/* The scanf family. A number is gathered into a token and handed to strtoull or strtod. */
#include <bits/decimal.h>
#include <bits/format.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct scanner {
    FILE *stream;
    int consumed;
    int width; /* what the current field may still take */
    int length;
    char token[DECIMAL_DIGITS];
};

/* The next byte, which stays in the stream. */
static __attribute__((noinline)) int peek(struct scanner *from) {
    if (!from->width) return EOF;
    int c = stream_get(from->stream);
    if (c != EOF) from->stream->read_at--;
    return c;
}

static char advance(struct scanner *from) {
    from->consumed++, from->width--;
    return *from->stream->read_at++;
}

static void skip_space(struct scanner *from) {
    while (isspace(peek(from))) advance(from);
}

static void keep(struct scanner *from) { from->token[from->length++] = advance(from); }

static int accept(struct scanner *from, int lower_case) {
    return tolower(peek(from)) == lower_case ? keep(from), 1 : 0;
}

static int accept_sign(struct scanner *from) { return accept(from, '-') || accept(from, '+'); }

static int accept_digits(struct scanner *from, unsigned base) {
    int start = from->length;
    while (digit_value(peek(from)) < base) keep(from);
    return from->length != start;
}

static int accept_word(struct scanner *from, const char *word) {
    while (*word && accept(from, *word)) word++;
    return !*word;
}

static void start_token(struct scanner *from) {
    if (from->width >= (int)sizeof from->token) from->width = sizeof from->token - 1;
    from->length = 0;
    accept_sign(from);
}

static int scan_integer(struct scanner *from, unsigned base, void *place, int size) {
    start_token(from);
    int zero = accept(from, '0');
    if (zero && (base == 0 || base == 16) && accept(from, 'x')) base = 16;
    if (base == 0) base = zero ? 8 : 10;
    if (!accept_digits(from, base) && !zero) return 0;
    from->token[from->length] = 0;
    if (place) store_integer(place, size, strtoull(from->token, NULL, base));
    return 1;
}

static int scan_float(struct scanner *from, void *place, int size) {
    start_token(from);
    int first = tolower(peek(from));
    if (first == 'i' || first == 'n') {
        if (!accept_word(from, first == 'i' ? "inf" : "nan")) return 0;
        if (first == 'i') accept_word(from, "inity");
    } else {
        int any = accept(from, '0');
        unsigned base = any && accept(from, 'x') ? 16 : 10;
        any |= accept_digits(from, base);
        if (accept(from, '.')) any |= accept_digits(from, base);
        if (!any) return 0;
        if (accept(from, base == 16 ? 'p' : 'e')) accept_sign(from), accept_digits(from, 10);
    }
    from->token[from->length] = 0;
    if (place && size == 8) *(long double *)place = strtod(from->token, NULL);
    else if (place && size) *(double *)place = strtod(from->token, NULL);
    else if (place) *(float *)place = strtof(from->token, NULL);
    return 1;
}

/* Whether `c` is in the set that is written between `set` and `end`. */
static int in_set(const char *set, const char *end, int c) {
    int negated = *set == '^';
    for (set += negated; set < end; set++) {
        int low = (unsigned char)*set;
        if (set + 2 < end && set[1] == '-') set += 2;
        if (c >= low && c <= (unsigned char)*set) return !negated;
    }
    return negated;
}

static int scan_text(struct scanner *from, const char *set, const char *end, char *place,
                     int terminated) {
    int length = 0;
    for (int c; (c = peek(from)) != EOF && in_set(set, end, c); length++) {
        advance(from);
        if (place) place[length] = c;
    }
    if (length && place && terminated) place[length] = 0;
    return length != 0;
}

/* Converts the field whose letter is at *format, and moves *format to the field's last byte. */
static int convert(struct scanner *from, const char **format, void *place, int size) {
    static const char anything[] = "^", word[] = "^ \t-\r";
    switch (tolower(**format)) {
    case 'd': case 'u': return scan_integer(from, 10, place, size);
    case 'i': return scan_integer(from, 0, place, size);
    case 'o': return scan_integer(from, 8, place, size);
    case 'x': case 'p': return scan_integer(from, 16, place, size);
    case 'a': case 'e': case 'f': case 'g': return scan_float(from, place, size);
    case 'c': return scan_text(from, anything, anything + 1, place, 0);
    case 's': return scan_text(from, word, word + sizeof word - 1, place, 1);
    case '[': {
        const char *set = *format + 1, *first = set + (*set == '^');
        *format = *first ? strchr(first + 1, ']') : NULL;
        return *format && scan_text(from, set, *format, place, 1);
    }
    default: return 0;
    }
}

int vfscanf(FILE *stream, const char *format, va_list arguments) {
    struct scanner from;
    int assigned = 0;
    from.stream = stream, from.consumed = 0;
    for (; *format; format++) {
        from.width = INT_MAX;
        if (isspace(*format)) {
            skip_space(&from);
            continue;
        }
        if (*format != '%' || *++format == '%') {
            if (*format == '%') skip_space(&from);
            if (peek(&from) == EOF) return assigned ? assigned : EOF;
            if (peek(&from) != (unsigned char)*format) break;
            advance(&from);
            continue;
        }
        void *place = *format == '*' ? (format++, NULL) : va_arg(arguments, void *);
        int width = read_count(&format), size = read_size(&format);
        if (*format == 'n') {
            if (place) store_integer(place, size, from.consumed);
            continue;
        }
        if (*format != 'c' && *format != '[') skip_space(&from);
        if (peek(&from) == EOF) return assigned ? assigned : EOF;
        from.width = width ? width : *format == 'c' ? 1 : INT_MAX;
        if (!convert(&from, &format, place, size)) break;
        assigned += place != NULL;
    }
    return assigned;
}

int vsscanf(const char *text, const char *format, va_list arguments) {
    unsigned char *start = (unsigned char *)text;
    FILE stream = {
        .read_at = start, .read_end = start + strlen(text), .buffer = start, .flags = STREAM_STRING};
    return vfscanf(&stream, format, arguments);
}

int vscanf(const char *format, va_list arguments) { return vfscanf(stdin, format, arguments); }
int scanf(const char *format, ...) { FORWARD(vfscanf(stdin, format, arguments)); }
int fscanf(FILE *stream, const char *format, ...) { FORWARD(vfscanf(stream, format, arguments)); }
int sscanf(const char *text, const char *format, ...) { FORWARD(vsscanf(text, format, arguments)); }
