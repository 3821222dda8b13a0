/* Signals that a program raises itself. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

static void (*handlers[NSIG])(int);

void (*signal(int number, void (*handler)(int)))(int) {
    if (number <= 0 || number >= NSIG) return errno = EINVAL, SIG_ERR;
    void (*previous)(int) = handlers[number];
    handlers[number] = handler;
    return previous;
}

int raise(int number) {
    if (number <= 0 || number >= NSIG) return errno = EINVAL, -1;
    /* The status that a shell reports for a process that the signal killed. */
    if (handlers[number] == SIG_DFL) _Exit(128 + number);
    if (handlers[number] != SIG_IGN) handlers[number](number);
    return 0;
}
