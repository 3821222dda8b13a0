/* Opening, positioning and closing streams. */
#include <bits/stream.h>
#include <bits/system.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static unsigned directions(const char *mode) {
    if (strchr(mode, '+')) return STREAM_READS | STREAM_WRITES;
    return *mode == 'r' ? STREAM_READS : STREAM_WRITES;
}

static int open_for(const char *path, const char *mode) {
    int flags = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    if (*mode == 'w') flags |= O_CREAT | O_TRUNC | (strchr(mode, 'x') ? O_EXCL : 0);
    else if (*mode == 'a') flags |= O_CREAT | O_APPEND;
    else if (*mode != 'r') return errno = EINVAL, -1;
    int descriptor = system_open(path, flags, 0666);
    if (descriptor >= 0 && flags == (O_WRONLY | O_CREAT | O_APPEND))
        system_seek(descriptor, 0, SEEK_END);
    return descriptor;
}

static void forget_buffer(FILE *stream) {
    stream->write_at = stream->write_end = stream->read_at = stream->read_end = NULL;
}

static int detach(FILE *stream) {
    int failed = fflush(stream) | system_call(SYS_CLOSE, stream->descriptor, 0, 0);
    forget_buffer(stream);
    stream->flags &= STREAM_ALLOCATED;
    return failed ? EOF : 0;
}

FILE *fdopen(int descriptor, const char *mode) {
    FILE *stream = malloc(sizeof *stream + PUSHBACK + BUFSIZ);
    if (!stream) return NULL;
    *stream = (FILE){.buffer = (unsigned char *)(stream + 1),
                     .size = PUSHBACK + BUFSIZ,
                     .descriptor = descriptor,
                     .flags = directions(mode) | STREAM_ALLOCATED,
                     .next = __streams->next};
    return __streams->next = stream;
}

FILE *fopen(const char *path, const char *mode) {
    int descriptor = open_for(path, mode);
    if (descriptor < 0) return NULL;
    FILE *stream = fdopen(descriptor, mode);
    if (!stream) system_call(SYS_CLOSE, descriptor, 0, 0);
    return stream;
}

FILE *freopen(const char *path, const char *mode, FILE *stream) {
    if (!path) return stream;
    detach(stream);
    if ((stream->descriptor = open_for(path, mode)) < 0) return NULL;
    stream->flags |= directions(mode);
    return stream;
}

int fclose(FILE *stream) {
    int result = detach(stream);
    if (stream->flags & STREAM_ALLOCATED) {
        FILE *before = __streams;
        while (before->next != stream) before = before->next;
        before->next = stream->next;
        free(stream);
    }
    return result;
}

int remove(const char *path) { return system_call(SYS_UNLINKAT, CURRENT_FOLDER, (long)path, 0); }
int fileno(FILE *stream) { return stream->descriptor; }

/* A stream keeps its own buffer, as the standard allows. */
int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
    stream->flags &= ~(STREAM_BY_LINE | STREAM_UNBUFFERED);
    stream->flags |= mode == _IONBF ? STREAM_UNBUFFERED : mode == _IOLBF ? STREAM_BY_LINE : 0;
    return 0;
}

void setbuf(FILE *stream, char *buffer) { setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, BUFSIZ); }

int fseek(FILE *stream, long offset, int whence) {
    if (whence == SEEK_CUR) offset -= stream->read_end - stream->read_at;
    if (fflush(stream) || system_seek(stream->descriptor, offset, whence) < 0) return -1;
    forget_buffer(stream);
    stream->flags &= ~STREAM_AT_END;
    return 0;
}

long ftell(FILE *stream) {
    long position = fflush(stream) ? -1 : system_seek(stream->descriptor, 0, SEEK_CUR);
    return position < 0 ? -1 : position - (stream->read_end - stream->read_at);
}

void rewind(FILE *stream) {
    fseek(stream, 0, SEEK_SET);
    stream->flags &= ~STREAM_FAILED;
}

int fgetpos(FILE *stream, fpos_t *position) { return (*position = ftell(stream)) < 0 ? -1 : 0; }
int fsetpos(FILE *stream, const fpos_t *position) { return fseek(stream, *position, SEEK_SET); }
