/* Failed assertions and error messages, without printf. */
#include <assert.h>
#include <bits/decimal.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
    char number[11];
    number[10] = 0;
    const char *parts[] = {file, ":", decimal_digits(number + 10, line), ": ", function,
                           ": Assertion `", condition, "' failed.\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) fputs(parts[i], stderr);
    abort();
}

char *strerror(int number) {
    switch (number) {
    case 0: return "Success";
    case EPERM: return "Operation not permitted";
    case ENOENT: return "No such file or directory";
    case EIO: return "Input/output error";
    case EBADF: return "Bad file descriptor";
    case ENOMEM: return "Cannot allocate memory";
    case EACCES: return "Permission denied";
    case EFAULT: return "Bad address";
    case EEXIST: return "File exists";
    case ENOTDIR: return "Not a directory";
    case EISDIR: return "Is a directory";
    case EINVAL: return "Invalid argument";
    case EMFILE: return "Too many open files";
    case ENOSPC: return "No space left on device";
    case ESPIPE: return "Illegal seek";
    case EDOM: return "Numerical argument out of domain";
    case ERANGE: return "Numerical result out of range";
    case ENOSYS: return "Function not implemented";
    default: return "Unknown error";
    }
}

void perror(const char *context) {
    const char *message = strerror(errno);
    if (context && *context) fputs(context, stderr), fputs(": ", stderr);
    fputs(message, stderr);
    fputs("\n", stderr);
}
