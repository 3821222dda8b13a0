/* Copying, comparing, searching and splitting strings. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

void *mempcpy(void *to, const void *from, size_t count) {
    return (char *)memcpy(to, from, count) + count;
}

void bcopy(const void *from, void *to, size_t count) { memmove(to, from, count); }
void bzero(void *to, size_t count) { memset(to, 0, count); }
int ffs(int x) { return x ? __builtin_ctz(x) + 1 : 0; }

void *memchr(const void *block, int byte, size_t count) {
    for (const uint8_t *at = block; count; at++, count--)
        if (*at == (uint8_t)byte) return (void *)at;
    return NULL;
}

void *memccpy(void *to, const void *from, int last, size_t count) {
    const char *found = memchr(from, last, count);
    void *end = mempcpy(to, from, found ? found + 1 - (const char *)from : count);
    return found ? end : NULL;
}

size_t strnlen(const char *text, size_t limit) {
    const char *end = memchr(text, 0, limit);
    return end ? end - text : limit;
}

char *stpcpy(char *to, const char *from) {
    while ((*to = *from++)) to++;
    return to;
}

char *strcpy(char *to, const char *from) {
    stpcpy(to, from);
    return to;
}

char *strncpy(char *to, const char *from, size_t size) {
    size_t length = strnlen(from, size);
    memset(mempcpy(to, from, length), 0, size - length);
    return to;
}

char *strcat(char *to, const char *from) {
    stpcpy(to + strlen(to), from);
    return to;
}

char *strncat(char *to, const char *from, size_t limit) {
    *(char *)mempcpy(to + strlen(to), from, strnlen(from, limit)) = 0;
    return to;
}

char *strndup(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    char *copy = malloc(length + 1);
    if (copy) *(char *)mempcpy(copy, text, length) = 0;
    return copy;
}

char *strdup(const char *text) { return strndup(text, SIZE_MAX); }

int strcmp(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return (uint8_t)*a - (uint8_t)*b;
}

int strcoll(const char *a, const char *b) { return strcmp(a, b); }

int strncmp(const char *a, const char *b, size_t limit) {
    for (; limit; a++, b++, limit--)
        if (*a != *b || !*a) return (uint8_t)*a - (uint8_t)*b;
    return 0;
}

int strncasecmp(const char *a, const char *b, size_t limit) {
    for (; limit; a++, b++, limit--) {
        int difference = tolower((uint8_t)*a) - tolower((uint8_t)*b);
        if (difference || !*a) return difference;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, SIZE_MAX); }

char *strchr(const char *text, int c) {
    for (; *text != (char)c; text++)
        if (!*text) return NULL;
    return (char *)text;
}

char *strrchr(const char *text, int c) {
    const char *last = NULL;
    do {
        if (*text == (char)c) last = text;
    } while (*text++);
    return (char *)last;
}

char *strstr(const char *text, const char *part) {
    size_t length = strlen(part);
    if (!length) return (char *)text;
    while ((text = strchr(text, *part)) && strncmp(text, part, length)) text++;
    return (char *)text;
}

size_t strspn(const char *text, const char *set) {
    size_t length = 0;
    while (text[length] && strchr(set, text[length])) length++;
    return length;
}

size_t strcspn(const char *text, const char *set) {
    size_t length = 0;
    while (!strchr(set, text[length])) length++;
    return length;
}

char *strpbrk(const char *text, const char *set) {
    text += strcspn(text, set);
    return *text ? (char *)text : NULL;
}

char *strsep(char **rest, const char *separators) {
    char *token = *rest;
    if (token && (*rest = strpbrk(token, separators))) *(*rest)++ = 0;
    return token;
}

char *strtok_r(char *text, const char *separators, char **rest) {
    if (text) *rest = text;
    if (!*rest) return NULL;
    *rest += strspn(*rest, separators);
    return **rest ? strsep(rest, separators) : NULL;
}

char *strtok(char *text, const char *separators) {
    static char *rest;
    return strtok_r(text, separators, &rest);
}
