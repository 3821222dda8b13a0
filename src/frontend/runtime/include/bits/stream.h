/* The inside of a FILE. One buffer serves either reading or writing at a time. */
#ifndef _BITS_STREAM_H
#define _BITS_STREAM_H

#include <stdio.h>

enum {
    STREAM_READS = 1,
    STREAM_WRITES = 2,
    STREAM_AT_END = 4,
    STREAM_FAILED = 8,
    STREAM_BY_LINE = 16,
    STREAM_UNBUFFERED = 32,
    STREAM_STRING = 64,
    STREAM_ALLOCATED = 128,
};

/* Room before the buffered input for `ungetc`. */
enum { PUSHBACK = 4 };

struct __stream {
    unsigned char *write_at, *write_end; /* both null unless writing */
    unsigned char *read_at, *read_end;   /* both null unless reading */
    unsigned char *buffer;
    size_t size;
    int descriptor;
    unsigned flags;
    FILE *next;
};

/* The first of the open streams. */
extern FILE *const __streams;

/* Buffers `count` bytes and returns how many it took. */
size_t __stream_put(FILE *stream, const void *bytes, size_t count);
/* Ends an output call: flushes a finished line or an unbuffered stream. */
int __stream_settle(FILE *stream);
/* Refills the buffer and takes its first byte. */
int __stream_refill(FILE *stream);

static inline int stream_get(FILE *stream) {
    return stream->read_at != stream->read_end ? *stream->read_at++ : __stream_refill(stream);
}

#endif
