/* The printf family: the format string, integers and text. */
#include <bits/decimal.h>
#include <bits/format.h>
#include <string.h>

__attribute__((noinline)) void __print_text(struct conversion *to, const char *text, int length) {
    FILE *stream = to->stream;
    unsigned char *at = stream->write_at;
    to->written += length;
    if (length > 16 || length > stream->write_end - at) {
        __stream_put(stream, text, length);
        return;
    }
    for (const char *end = text + length; text != end;) *at++ = *text++;
    stream->write_at = at;
}

__attribute__((noinline)) void __print_repeated(struct conversion *to, char c, int count) {
    for (; count > 0; count--) __print_text(to, &c, 1);
}

__attribute__((noinline)) int __print_field_start(struct conversion *to, const char *prefix,
                                                  int prefix_length, int length) {
    int padding = to->width - prefix_length - length;
    unsigned style = to->flags & (FLAG_LEFT | FLAG_ZERO);
    if (padding > 0 && !style) __print_repeated(to, ' ', padding);
    if (prefix_length) __print_text(to, prefix, prefix_length);
    if (padding > 0 && style == FLAG_ZERO) __print_repeated(to, '0', padding);
    return style & FLAG_LEFT ? padding : 0;
}

static __attribute__((noinline)) void print_field(struct conversion *to, const char *prefix,
                                                  int prefix_length, int zeros, const char *text,
                                                  int length) {
    int after = 0;
    if (to->width | prefix_length)
        after = __print_field_start(to, prefix, prefix_length, zeros + length);
    if (zeros) __print_repeated(to, '0', zeros);
    __print_text(to, text, length);
    if (after > 0) __print_repeated(to, ' ', after);
}

static void print_integer(struct conversion *to, char letter, uint64_t value) {
    char buffer[24], *end = buffer + sizeof buffer, *start = end, prefix[2];
    int prefix_length = 0, least = 1;
    if (to->precision >= 0) least = to->precision, to->flags &= ~FLAG_ZERO;
    if (letter == 'x' || letter == 'X') {
        const char *digits = letter == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
        prefix[0] = '0', prefix[1] = letter;
        if (value && to->flags & FLAG_ALTERNATE) prefix_length = 2;
        for (; value; value >>= 4) *--start = digits[value & 15];
    } else if (letter == 'o') {
        for (; value; value >>= 3) *--start = '0' + (value & 7);
        if (to->flags & FLAG_ALTERNATE) *--start = '0';
    } else {
        if (letter == 'd') {
            prefix[0] = sign_character((int64_t)value < 0, to->flags);
            prefix_length = prefix[0] != 0;
            if ((int64_t)value < 0) value = -value;
        }
        start = decimal_digits(end, value);
    }
    int length = end - start;
    print_field(to, prefix, prefix_length, least > length ? least - length : 0, start, length);
}

static void print_string(struct conversion *to, const char *text) {
    if (!text) text = "(null)";
    int length = 0;
    if (to->precision < 0) length = strlen(text);
    else while (length != to->precision && text[length]) length++;
    print_field(to, NULL, 0, 0, text, length);
}

static uint64_t take_integer(va_list *arguments, int size, int is_signed) {
    if (size == 8) return va_arg(*arguments, uint64_t);
    int unused = -8 * size & 31;
    uint32_t top = va_arg(*arguments, uint32_t) << unused;
    return is_signed ? (uint64_t)((int32_t)top >> unused) : top >> unused;
}

/* Reads flags, width and precision, and returns the rest of the format. */
static const char *read_layout(struct conversion *to, const char *format, va_list *arguments) {
    to->flags = 0, to->width = 0, to->precision = -1;
    if (*format > '9') return format;
    for (;; format++) {
        if (*format == '0') to->flags |= FLAG_ZERO;
        else if (*format == '-') to->flags |= FLAG_LEFT;
        else if (*format == '+') to->flags |= FLAG_PLUS;
        else if (*format == ' ') to->flags |= FLAG_SPACE;
        else if (*format == '#') to->flags |= FLAG_ALTERNATE;
        else if (*format != '\'') break;
    }
    to->width = *format == '*' ? (format++, va_arg(*arguments, int)) : read_count(&format);
    if (to->width < 0) to->width = -to->width, to->flags |= FLAG_LEFT;
    if (*format == '.')
        to->precision = *++format == '*' ? (format++, va_arg(*arguments, int)) : read_count(&format);
    return format;
}

static void convert(struct conversion *to, char letter, int size, va_list *arguments) {
    switch (letter) {
    case 'p': to->flags |= FLAG_ALTERNATE; /* fall through */
    case 'i': letter = letter == 'p' ? 'x' : 'd'; /* fall through */
    case 'd': case 'u': case 'x': case 'X': case 'o':
        print_integer(to, letter, take_integer(arguments, size, letter == 'd'));
        break;
    case 'a': case 'e': case 'f': case 'g': case 'A': case 'E': case 'F': case 'G':
        /* A double travels as a 64-bit integer does, and a long double by address. */
        if (size == 8) __print_long_double(to, letter, va_arg(*arguments, const long double *));
        else __print_float(to, letter, va_arg(*arguments, uint64_t));
        break;
    case 's': print_string(to, va_arg(*arguments, const char *)); break;
    case 'n': store_integer(va_arg(*arguments, void *), size, to->written); break;
    default: {
        char c = letter == 'c' ? va_arg(*arguments, int) : letter;
        print_field(to, NULL, 0, 0, &c, 1);
    }
    }
}

int vfprintf(FILE *stream, const char *format, va_list arguments) {
    struct conversion to;
    to.stream = stream, to.written = 0;
    for (;;) {
        const char *text = format;
        while (*format && *format != '%') format++;
        if (format != text) __print_text(&to, text, format - text);
        if (!*format) break;
        format = read_layout(&to, format + 1, &arguments);
        int size = read_size(&format);
        if (!*format) break;
        convert(&to, *format++, size, &arguments);
    }
    return __stream_settle(stream) || stream->flags & STREAM_FAILED ? -1 : to.written;
}

int vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
    unsigned char *start = (unsigned char *)text;
    FILE stream;
    stream.flags = STREAM_STRING;
    stream.write_at = start;
    stream.write_end = (unsigned char *)((uintptr_t)start + (size ? size - 1 : 0));
    int written = vfprintf(&stream, format, arguments);
    if (size) *stream.write_at = 0;
    return written;
}

int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }

int vsprintf(char *text, const char *format, va_list arguments) {
    return vsnprintf(text, __INT_MAX__, format, arguments);
}

int printf(const char *format, ...) { FORWARD(vfprintf(stdout, format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { FORWARD(vfprintf(stream, format, arguments)); }
int sprintf(char *text, const char *format, ...) { FORWARD(vsprintf(text, format, arguments)); }

int snprintf(char *text, size_t size, const char *format, ...) {
    FORWARD(vsnprintf(text, size, format, arguments));
}
