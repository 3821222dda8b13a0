/* Simulated time as a process's use of the processor. */
#ifndef _SYS_RESOURCE_H
#define _SYS_RESOURCE_H

#include <sys/time.h>

#define RUSAGE_SELF 0

struct rusage {
    struct timeval ru_utime, ru_stime;
};

int getrusage(int, struct rusage *);

#endif
