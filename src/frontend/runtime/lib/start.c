/* Entering and leaving the program. */
#include <bits/system.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv, char **environment);
void __opsmith_constructors(void);
void __opsmith_destructors(void);

enum { MAX_HANDLERS = 32, ABORTED = 134 };

int errno;
void (*__flush_at_exit)(void);
static void (*handlers[MAX_HANDLERS])(void);
static int handler_count;

void _Exit(int status) {
    for (;;) __opsmith_syscall(SYS_EXIT, status, 0, 0, 0, 0);
}

void _exit(int status) { _Exit(status); }

void abort(void) {
    if (__flush_at_exit) __flush_at_exit();
    _Exit(ABORTED);
}

int atexit(void (*handler)(void)) {
    if (handler_count == MAX_HANDLERS) return -1;
    handlers[handler_count++] = handler;
    return 0;
}

void exit(int status) {
    while (handler_count) handlers[--handler_count]();
    __opsmith_destructors();
    if (__flush_at_exit) __flush_at_exit();
    _Exit(status);
}

/* `stack` holds argc, then argv and the environment, each ended by a null pointer. */
void __opsmith_start(long *stack) {
    char **arguments = (char **)(stack + 1);
    __opsmith_constructors();
    exit(main(stack[0], arguments, arguments + stack[0] + 1));
}
