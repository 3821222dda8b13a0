/* Buffered reading. */
#include <bits/stream.h>
#include <bits/system.h>
#include <stdlib.h>
#include <string.h>

static void start_reading(FILE *stream) {
    fflush(stream);
    stream->write_at = stream->write_end = NULL;
    stream->read_at = stream->read_end = stream->buffer + PUSHBACK;
}

/* Reads past the buffer, which must be empty. Returns 0 at the end or on an error. */
static size_t read_into(FILE *stream, unsigned char *to, size_t size) {
    if (stream->flags & (STREAM_STRING | STREAM_AT_END)) return 0;
    if (!(stream->flags & STREAM_READS)) return errno = EBADF, stream->flags |= STREAM_FAILED, 0;
    /* A prompt should appear before the program waits for its answer. */
    if (stream == stdin) fflush(stdout);
    start_reading(stream);
    long count = system_call(SYS_READ, stream->descriptor, (long)to, size);
    if (count > 0) return count;
    stream->flags |= count ? STREAM_FAILED : STREAM_AT_END;
    return 0;
}

__attribute__((noinline)) int __stream_refill(FILE *stream) {
    size_t count = read_into(stream, stream->buffer + PUSHBACK, stream->size - PUSHBACK);
    if (!count) return EOF;
    stream->read_end += count;
    return *stream->read_at++;
}

int fgetc(FILE *stream) { return stream_get(stream); }
int getc(FILE *stream) { return stream_get(stream); }
int getchar(void) { return stream_get(stdin); }

int ungetc(int c, FILE *stream) {
    if (c == EOF) return EOF;
    if (!stream->read_at) start_reading(stream);
    if (stream->read_at == stream->buffer) return EOF;
    stream->flags &= ~STREAM_AT_END;
    return *--stream->read_at = c;
}

char *fgets(char *line, int size, FILE *stream) {
    if (size <= 0) return NULL;
    char *at = line;
    for (int c = 0; c != '\n' && at != line + size - 1; *at++ = c) {
        if ((c = stream_get(stream)) != EOF) continue;
        if (at == line) return NULL;
        break;
    }
    *at = 0;
    return line;
}

ssize_t getdelim(char **line, size_t *size, int delimiter, FILE *stream) {
    size_t length = 0;
    if (!*line) *size = 0;
    for (int c; (c = stream_get(stream)) != EOF;) {
        if (length + 2 > *size) {
            char *grown = realloc(*line, 2 * length + 64);
            if (!grown) return -1;
            *line = grown, *size = 2 * length + 64;
        }
        (*line)[length++] = c;
        if (c == (unsigned char)delimiter) break;
    }
    return length ? (*line)[length] = 0, (ssize_t)length : -1;
}

ssize_t getline(char **line, size_t *size, FILE *stream) { return getdelim(line, size, '\n', stream); }

size_t fread(void *items, size_t size, size_t count, FILE *stream) {
    unsigned char *to = items;
    size_t total = size * count, left = total;
    while (left) {
        size_t part = stream->read_end - stream->read_at;
        if (part) {
            if (part > left) part = left;
            memcpy(to, stream->read_at, part);
            stream->read_at += part;
        } else if (left >= stream->size) {
            if (!(part = read_into(stream, to, left))) break;
        } else {
            if (__stream_refill(stream) == EOF) break;
            stream->read_at--;
        }
        to += part, left -= part;
    }
    return !total ? 0 : !left ? count : (total - left) / size;
}

int feof(FILE *stream) { return (stream->flags & STREAM_AT_END) != 0; }
int ferror(FILE *stream) { return (stream->flags & STREAM_FAILED) != 0; }
void clearerr(FILE *stream) { stream->flags &= ~(STREAM_AT_END | STREAM_FAILED); }
