/* Input and output by descriptor, and command-line options. */
#ifndef _UNISTD_H
#define _UNISTD_H

#include <sys/types.h>

#define STDIN_FILENO 0
#define STDOUT_FILENO 1
#define STDERR_FILENO 2
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2

ssize_t read(int, void *, size_t);
ssize_t write(int, const void *, size_t);
off_t lseek(int, off_t, int);
int close(int);
int unlink(const char *);
int isatty(int);
void *sbrk(intptr_t);
__attribute__((__noreturn__)) void _exit(int);

extern char *optarg;
extern int optind, opterr, optopt;
int getopt(int, char *const[], const char *);

#endif
