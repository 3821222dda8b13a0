/* The runtime's only way out: Linux's RV32 system calls. */
#ifndef _BITS_SYSTEM_H
#define _BITS_SYSTEM_H

#include <errno.h>

enum {
    SYS_UNLINKAT = 35,
    SYS_OPENAT = 56,
    SYS_CLOSE = 57,
    SYS_LLSEEK = 62,
    SYS_READ = 63,
    SYS_WRITE = 64,
    SYS_EXIT = 93,
    SYS_BRK = 214,
    SYS_CLOCK_GETTIME = 403,
};

enum { CURRENT_FOLDER = -100 };

long __opsmith_syscall(long number, long a, long b, long c, long d, long e);

/* The first buffered write sets this, so that `exit` need not pull the streams in. */
extern void (*__flush_at_exit)(void);

/* The kernel returns an error as a small negative number. */
static inline long checked(long result) {
    if ((unsigned long)result <= -4096ul) return result;
    errno = -result;
    return -1;
}

static inline long system_call(long number, long a, long b, long c) {
    return checked(__opsmith_syscall(number, a, b, c, 0, 0));
}

static inline int system_open(const char *path, int flags, int mode) {
    return checked(__opsmith_syscall(SYS_OPENAT, CURRENT_FOLDER, (long)path, flags, mode, 0));
}

static inline long system_seek(int descriptor, long offset, int whence) {
    long long position;
    long result =
        __opsmith_syscall(SYS_LLSEEK, descriptor, offset >> 31, offset, (long)&position, whence);
    return checked(result) < 0 ? -1 : (long)position;
}

/* Moves the end of the heap and returns the old end, or (char *)-1. */
static inline char *system_grow(long bytes) {
    long old = __opsmith_syscall(SYS_BRK, 0, 0, 0, 0, 0);
    long wanted = (unsigned long)old + bytes;
    if (__opsmith_syscall(SYS_BRK, wanted, 0, 0, 0, 0) == wanted) return (char *)old;
    errno = ENOMEM;
    return (char *)-1;
}

#endif
