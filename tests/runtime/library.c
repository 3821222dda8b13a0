/* Memory, strings, the heap, sorting, files, dates and signals. */
#include "samples.h"
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

static char area[256], other[256];

static void fill(char *bytes, const char *alphabet) {
    for (size_t i = 0; i < sizeof area; i++) bytes[i] = alphabet[below(strlen(alphabet))];
    bytes[sizeof area - 1] = 0;
}

static void note_place(const void *found) { note(found ? (const char *)found - area : -1); }
static void note_order(int order) { note((order > 0) - (order < 0)); }

static void blocks(void) {
    fill(area, "abcdefghijklmnopqrstuvwxyz\x80\xff"), fill(other, "0123456789");
    unsigned to = below(100), from = below(100), size = below(below(2) ? 12 : 150);
    note_place(memmove(area + to, area + from, size)), note_text(area);
    note_place(memcpy(area + from, other + to, size)), note_text(area);
    area[below(200)] = '\xfe';
    note_order(memcmp(area + from, other + to, size));
    note_place(memset(area + to, '\xa5', size)), note_text(area);
    note_place(memchr(area + from, 'q', size));
    area[from + size] = 0;
    note(strlen(area + from));
}

static void strings(void) {
    fill(area, "abAB,\xe9"), fill(other, "abAB,\xe9");
    area[below(24)] = other[below(4)] = 0;
    size_t limit = below(6);
    note_order(strcmp(area, other)), note_order(strncmp(area, other, limit));
    note_order(strcasecmp(area, other)), note_order(strncasecmp(area, other, limit));
    note_place(strstr(area, other)), note_place(strpbrk(area, other));
    note_place(strchr(area, *other)), note_place(strrchr(area, *other));
    note(strspn(area, other)), note(strcspn(area, other)), note(strnlen(area, limit));
    note_text(strncat(strcat(area, other), other, limit));
    note_text(strncpy(area + 100, other, limit));
    for (char *token = strtok(area, other); token; token = strtok(NULL, other)) note_place(token), note_text(token);
}

static void characters(int c) {
    int (*const classes[])(int) = {isalnum, isalpha, isblank, iscntrl, isdigit, isgraph,
                                   islower, isprint, ispunct, isspace, isupper, isxdigit};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) note(classes[i](c) != 0);
    note(tolower(c)), note(toupper(c));
}

/* Each block is filled with its slot's number, so that any overlap shows. */
static void heap(void) {
    static struct {
        unsigned char *bytes;
        size_t size;
    } slots[200];
    unsigned index = below(200), action = below(5);
    size_t size = 1 + below(1 << below(14)), alignment = action == 3 ? 16 << below(6) : 16;
    unsigned char *bytes = slots[index].bytes;
    size_t kept = slots[index].size;
    for (size_t i = 0; i < kept; i++) assert(bytes[i] == index);
    if (action < 2) {
        bytes = realloc(bytes, size);
        for (size_t i = 0; i < kept && i < size; i++) assert(bytes[i] == index);
    } else {
        free(bytes);
        bytes = action == 2 ? calloc(size, 1) : action == 3 ? aligned_alloc(alignment, size) : malloc(size);
        for (size_t i = 0; action == 2 && i < size; i++) assert(!bytes[i]);
    }
    assert((uintptr_t)bytes % alignment == 0);
    slots[index].bytes = memset(bytes, index, size), slots[index].size = size;
    if (!below(5000)) memset(sbrk(100), 0xff, 100);
}

static void heap_reuse(void) {
    char *before = sbrk(0);
    for (int round = 1; round < 200; round++) {
        void *volatile parts[20];
        for (int i = 0; i < 20; i++) parts[i] = malloc(round * 100);
        for (int i = 0; i < 20; i++) free(parts[i * 7 % 20]);
    }
    assert((char *)sbrk(0) - before < 1 << 20);
    volatile size_t huge = SIZE_MAX / 2;
    assert(!calloc(huge, 4) && !malloc(huge));
}

static size_t item_size;
static int compare_items(const void *a, const void *b) { return memcmp(a, b, item_size); }

static void sorting(void) {
    static _Alignas(4) char items[4000];
    size_t count = below(1 << below(10)), values = 1 + below(200);
    item_size = 1 + below(4);
    for (size_t i = 0; i < sizeof items; i++) items[i] = 1 + below(values);
    qsort(items, count, item_size, compare_items);
    for (size_t i = 0; i < count * item_size; i++) note((unsigned char)items[i]);
    for (size_t i = 0; i < count; i++) assert(bsearch(items + i * item_size, items, count, item_size, compare_items));
    assert(!bsearch("\0\0\0", items, count, item_size, compare_items));
}

/* McIlroy's adversary settles values only as the sort looks at them, which drives quicksort quadratic. */
enum { VICTIMS = 2000 };
static int settled[VICTIMS], settled_count, candidate, comparisons;

static int adversary(const void *left, const void *right) {
    int a = *(const int *)left, b = *(const int *)right;
    comparisons++;
    if (!settled[a] && !settled[b]) settled[a == candidate ? a : b] = ++settled_count - VICTIMS - 1;
    if (!settled[a] || !settled[b]) candidate = settled[a] ? b : a;
    return settled[a] - settled[b];
}

static void worst_case_sorting(void) {
    static int items[VICTIMS];
    for (int i = 0; i < VICTIMS; i++) items[i] = i;
    qsort(items, VICTIMS, sizeof *items, adversary);
    assert(comparisons < 60 * VICTIMS);
    for (int i = 1; i < VICTIMS; i++) assert(settled[items[i - 1]] <= settled[items[i]]);
}

static void file_operation(FILE *file) {
    static char bytes[3000], *line;
    static size_t capacity;
    size_t size = below(below(3) ? 40 : sizeof bytes);
    switch (below(6)) {
    case 0:
        for (size_t i = 0; i < size; i++) bytes[i] = below(20) ? 'a' + below(26) : '\n';
        note(fwrite(bytes, 1, size, file)), note(fputc('!', file)), note(fprintf(file, "%zu\n", size));
        break;
    case 1:
        size = fread(bytes, 3, size / 3, file);
        bytes[3 * size] = 0;
        note(size), note_text(bytes);
        break;
    case 2: note_text(fgets(bytes, size + 2, file) ? bytes : "none"); break;
    case 3: note(ungetc(fgetc(file), file)), note(ftell(file)), note(fgetc(file)); break;
    case 4: note_text(getline(&line, &capacity, file) > 0 ? line : "none"); break;
    default: note(fseek(file, below(9000), SEEK_SET));
    }
    note(feof(file) != 0), note(ftell(file));
    note(fseek(file, 0, SEEK_CUR));
}

static void files(void) {
    const char *name = "scratch file";
    FILE *file = fopen(name, "w+b");
    CHECK("file", 3000, file_operation(file));
    assert(!fclose(file));
    fputs("12 ", file = fopen(name, "w")), fclose(file);
    fputs("34", file = fopen(name, "a")), fclose(file);
    int first, second;
    assert(fscanf(file = fopen(name, "r"), "%d%d", &first, &second) == 2 && first == 12 && second == 34);
    assert(fgetc(file) == EOF && fputc('x', file) == EOF && ferror(file));
    fclose(file);
    assert(!remove(name) && !fopen(name, "r"));
    puts(strerror(errno));
}

static void options(void) {
    char *arguments[] = {"program", "-ab1", "-b", "2", "-x", "--", "-a", NULL};
    for (int letter; (letter = getopt(7, arguments, ":ab:")) != -1;)
        printf("%c%s ", letter, letter == 'b' ? optarg : "");
    printf("%d\n", optind);
}

static void dates(void) {
    time_t time = (int64_t)random_bits() >> 29;
    struct tm date = *gmtime(&time);
    note(strftime(area, below(200), "%c|%A %B %j %w|%F %D %R %I%p%%%n", &date));
    note_text(asctime(&date));
    date.tm_mon += (int)below(100) - 50;
    date.tm_mday -= below(100);
    note(mktime(&date)), note(date.tm_yday), note(date.tm_wday);
    strftime(area, sizeof area, "%c|%A %B %j %w|%F %D %R %I%p%%%n", &date), note_text(area);
}

static void on_signal(int number) { printf("signal %d\n", number); }
static void farewell(void) { printf("flushed at exit"); }

int main(int argc, char **argv) {
    read_effort(argc, argv);
    atexit(farewell);
    CHECK("blocks", 3000, blocks());
    CHECK("strings", 3000, strings());
    CHECK("characters", 257, characters(sample % 257 - 1));
    heap_reuse();
    CHECK("heap", 20000, heap());
    CHECK("sorting", 300, sorting());
    worst_case_sorting();
    files();
    options();
    CHECK("dates", 1000, dates());
    CHECK("rand48", 100, srand48(sample); note(lrand48()); note_real(drand48()));
    signal(SIGINT, on_signal), signal(SIGTERM, SIG_IGN);
    raise(SIGINT), raise(SIGTERM);
    return 0;
}
