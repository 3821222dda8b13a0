/* The standard streams, and buffered writing. Standard output is flushed by the line. */
#include <bits/stream.h>
#include <bits/system.h>
#include <string.h>

static unsigned char input_buffer[PUSHBACK + BUFSIZ], output_buffer[BUFSIZ], error_buffer[128];

static FILE standard_input = {
    .buffer = input_buffer, .size = sizeof input_buffer, .descriptor = 0, .flags = STREAM_READS};
static FILE standard_output = {.buffer = output_buffer,
                               .size = sizeof output_buffer,
                               .descriptor = 1,
                               .flags = STREAM_WRITES | STREAM_BY_LINE,
                               .next = &standard_input};
/* This heads the list of open streams. */
static FILE standard_error = {.buffer = error_buffer,
                              .size = sizeof error_buffer,
                              .descriptor = 2,
                              .flags = STREAM_WRITES | STREAM_UNBUFFERED,
                              .next = &standard_output};

FILE *stdin = &standard_input, *stdout = &standard_output, *stderr = &standard_error;
FILE *const __streams = &standard_error;

static __attribute__((noinline)) int drain(FILE *stream) {
    unsigned char *at = stream->buffer, *end = stream->write_at;
    if (!end) return 0;
    stream->write_at = at;
    while (at != end) {
        long written = system_call(SYS_WRITE, stream->descriptor, (long)at, end - at);
        if (written <= 0) return stream->flags |= STREAM_FAILED, EOF;
        at += written;
    }
    return 0;
}

static void drain_all(void) {
    for (FILE *stream = __streams; stream; stream = stream->next) drain(stream);
}

int fflush(FILE *stream) { return stream ? drain(stream) : (drain_all(), 0); }

/* Returns whether the buffer now has room. */
static int make_room(FILE *stream) {
    if (stream->flags & STREAM_STRING) return 0;
    if (stream->write_at) return drain(stream) == 0;
    if (!(stream->flags & STREAM_WRITES)) return errno = EBADF, stream->flags |= STREAM_FAILED, 0;
    stream->read_at = stream->read_end = NULL;
    stream->write_at = stream->buffer;
    stream->write_end = stream->buffer + stream->size;
    __flush_at_exit = drain_all;
    return 1;
}

__attribute__((noinline)) size_t __stream_put(FILE *stream, const void *bytes, size_t count) {
    size_t done = 0;
    while (done != count && (stream->write_at != stream->write_end || make_room(stream))) {
        unsigned char *to = stream->write_at;
        size_t room = stream->write_end - to, part = count - done < room ? count - done : room;
        stream->write_at += part;
        memcpy(to, (const char *)bytes + done, part);
        done += part;
    }
    return done;
}

int __stream_settle(FILE *stream) {
    if (stream->flags & STREAM_UNBUFFERED) return drain(stream);
    if (!(stream->flags & STREAM_BY_LINE) || !stream->write_at) return 0;
    return stream->write_at != stream->buffer && stream->write_at[-1] == '\n' ? drain(stream) : 0;
}

static __attribute__((noinline)) int put_and_settle(unsigned char byte, FILE *stream) {
    return __stream_put(stream, &byte, 1) && !__stream_settle(stream) ? byte : EOF;
}

int fputc(int c, FILE *stream) {
    unsigned char byte = c;
    if (stream->write_at == stream->write_end || byte == '\n' || stream->flags & STREAM_UNBUFFERED)
        return put_and_settle(byte, stream);
    return *stream->write_at++ = byte;
}

int putc(int c, FILE *stream) { return fputc(c, stream); }
int putchar(int c) { return fputc(c, stdout); }

size_t fwrite(const void *items, size_t size, size_t count, FILE *stream) {
    size_t total = size * count, done = __stream_put(stream, items, total);
    if (!total || __stream_settle(stream)) return 0;
    return done == total ? count : done / size;
}

int fputs(const char *text, FILE *stream) {
    size_t length = strlen(text);
    return __stream_put(stream, text, length) == length ? __stream_settle(stream) : EOF;
}

int puts(const char *text) {
    __stream_put(stdout, text, strlen(text));
    return put_and_settle('\n', stdout);
}
