/* Formatting and reading numbers. */
#include "samples.h"
#include <errno.h>
#include <math.h>

static char text[1400];

/* A conversion with random flags, width and precision. */
static const char *random_format(const char *flags, const char *size, const char *letters) {
    static char format[32];
    char *at = format;
    *at++ = '%';
    for (; *flags; flags++)
        if (!below(4)) *at++ = *flags;
    if (below(2)) at += sprintf(at, "%u", 1 + below(30));
    if (below(2)) at += sprintf(at, ".%u", below(below(8) ? 20 : 400));
    sprintf(at, "%s%c", size, letters[below(strlen(letters))]);
    return format;
}

#define PRINT(flags, size, letters, value)                       \
    const char *format = random_format(flags, size, letters);    \
    note(snprintf(text, sizeof text, format, value)), note_text(text)

static void printing(void) {
    CHECK("int", 5000, PRINT("-+ #0", "", "diuxXo", (int)random_pattern()));
    CHECK("short", 500, PRINT("-+ #0", "h", "duxo", (int)random_pattern()));
    CHECK("char", 500, PRINT("-+ #0", "hh", "duxo", (int)random_pattern()));
    CHECK("long long", 5000, PRINT("-+ #0", "ll", "diuxXo", (long long)random_pattern()));
    CHECK("string", 500, PRINT("-", "", "s", "a longer piece of text" + below(23)));
    CHECK("double", 5000, PRINT("-+ #0", "", "eEfFaA", random_double()));
    CHECK("general", 3000, PRINT("-+ 0", "", "gG", random_double()));
    CHECK("ties", 2000, PRINT("", "", "efg", below(100000) / 64.0));
    CHECK("cut short", 200, text[0] = 0; size_t size = below(12);
          note(snprintf(text, size, "%d:%s", (int)below(99999), "tail")), note_text(text));
    int count;
    printf("%*d|%-*d|%*d|%.*f|%c%%|%#g|%#.3g|%zu%n\n", 4, 1, 4, 2, -4, 3, -1, 0.5, 'x', 1.0, 100.0,
           sizeof(int), &count);
    printf("%d\n", count);
}

static void read_back(void) {
    char *end;
    note_real(strtod(text, &end)), note(end - text);
    note_real(strtof(text, &end)), note(end - text);
}

static void random_text(const char *alphabet) {
    unsigned length = below(below(4) ? 8 : 30);
    for (unsigned i = 0; i < length; i++) text[i] = alphabet[below(strlen(alphabet))];
    text[length] = 0;
}

static void reading(void) {
    CHECK("strtod", 3000, PRINT("+", "", "efga", random_double()); read_back());
    CHECK("strtod noise", 5000, random_text("0012345599..e-+xp "); read_back());
    /* Halfway between two floats, exactly or a hair above. */
    CHECK("strtof ties", 1000, float x = random_float(); double middle = ((double)x + nextafterf(x, 0)) / 2;
          sprintf(text, "%.160f%d", middle, (int)below(2)); if (isfinite(x)) read_back());
    CHECK("strtod ties", 1000, unsigned long long odd = random_bits() >> 10 | 1;
          sprintf(text, "%llu.0000000000000000000000%d", odd, (int)below(2)); read_back());
    CHECK("strtoll", 5000, char *end; int base = "\0\2\10\12\20\44"[below(6)]; random_text("000123456789afz-x ");
          errno = 0; note(strtoll(text, &end, base)); note(end - text); note(errno);
          errno = 0; note(strtoull(text, &end, base)); note(end - text); note(errno));
    const char *corners[] = {"inf", "-INFINITY", "infinite", "nan(1_a)", "nan(", "1e999999999999", "1e-400", "0x",
                             "2.4703282292062327e-324", "2.4703282292062328e-324", "1.7976931348623159e308"};
    for (size_t i = 0; i < sizeof corners / sizeof *corners; i++)
        CHECK(corners[i], 1, strcpy(text, corners[i]); read_back());
}

static void scanning(void) {
    const char *lines[] = {"12 0x1f -017 2.5e3 .25 word abc]-9,z", "1 2 3 inf 0x1p-2 seventeen c,", "7 x", "  ", "-"};
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        int used = 0, any = 0;
        short small = 0;
        unsigned long long large = 0;
        double wide = 0;
        float narrow = 0;
        char word[8] = "", set[16] = "", last = '?';
        int count = sscanf(lines[i], "%hd %llx%i %lf %f %5s%*[ a-b]%[]c0-9-]%n,%c", &small, &large, &any, &wide,
                           &narrow, word, set, &used, &last);
        printf("%d: %d %llu %d %g %g '%s' '%s' %d %c\n", count, small, large, any, wide, narrow, word, set, used, last);
    }
}

int main(int argc, char **argv) {
    read_effort(argc, argv);
    printing();
    reading();
    scanning();
    return 0;
}
