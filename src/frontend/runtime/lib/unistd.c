/* POSIX's calls on descriptors, and getopt. */
#include <bits/system.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & O_CREAT ? va_arg(arguments, int) : 0;
    va_end(arguments);
    return system_open(path, flags, mode);
}

int creat(const char *path, mode_t mode) {
    return system_open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}

ssize_t read(int descriptor, void *bytes, size_t count) {
    return system_call(SYS_READ, descriptor, (long)bytes, count);
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
    return system_call(SYS_WRITE, descriptor, (long)bytes, count);
}

off_t lseek(int descriptor, off_t offset, int whence) {
    return system_seek(descriptor, offset, whence);
}

int close(int descriptor) { return system_call(SYS_CLOSE, descriptor, 0, 0); }
int unlink(const char *path) { return system_call(SYS_UNLINKAT, CURRENT_FOLDER, (long)path, 0); }
void *sbrk(intptr_t bytes) { return system_grow(bytes); }

/* A run must not depend on where its output goes. */
int isatty(int descriptor) { return errno = ENOTTY, 0; }

char *optarg;
int optind = 1, opterr = 1, optopt;

static int refuse_option(const char *program, const char *options, const char *problem) {
    if (opterr && *options != ':') fprintf(stderr, "%s: %s -- '%c'\n", program, problem, optopt);
    return '?';
}

int getopt(int count, char *const arguments[], const char *options) {
    static char *rest;
    if (!rest || !*rest) {
        if (optind >= count || arguments[optind][0] != '-' || !arguments[optind][1]) return -1;
        if (!strcmp(arguments[optind], "--")) return optind++, -1;
        rest = arguments[optind] + 1;
    }
    optopt = *rest++, optarg = NULL;
    if (!*rest) optind++;
    const char *known = optopt == ':' ? NULL : strchr(options, optopt);
    if (!known) return refuse_option(arguments[0], options, "invalid option");
    if (known[1] != ':') return optopt;
    if (*rest) optarg = rest, rest = NULL, optind++;
    else if (known[2] == ':') return optopt;
    else if (optind < count) optarg = arguments[optind++];
    else if (*options == ':') return ':';
    else return refuse_option(arguments[0], options, "option requires an argument");
    return optopt;
}
