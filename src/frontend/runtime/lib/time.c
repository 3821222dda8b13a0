/* Clocks. The simulator answers them all from its cycle count. */
#include <bits/system.h>
#include <opsmith.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/times.h>

/* The simulator's own clock, whose "seconds" are cycles. */
enum { CLOCK_CYCLES = 0x6f70 };

int clock_gettime(clockid_t clock, struct timespec *now) {
    long long reading[2] = {0, 0};
    int result = system_call(SYS_CLOCK_GETTIME, clock, (long)reading, 0);
    now->tv_sec = reading[0], now->tv_nsec = reading[1];
    return result;
}

static struct timespec read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now;
}

unsigned long long opsmith_cycles(void) { return read_clock(CLOCK_CYCLES).tv_sec; }

clock_t clock(void) {
    struct timespec now = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    return now.tv_sec * CLOCKS_PER_SEC + now.tv_nsec / 1000;
}

time_t time(time_t *result) {
    time_t seconds = read_clock(CLOCK_REALTIME).tv_sec;
    if (result) *result = seconds;
    return seconds;
}

int gettimeofday(struct timeval *result, void *zone) {
    struct timespec now = read_clock(CLOCK_REALTIME);
    if (result) result->tv_sec = now.tv_sec, result->tv_usec = now.tv_nsec / 1000;
    return 0;
}

clock_t times(struct tms *spent) {
    struct timespec now = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    clock_t ticks = now.tv_sec * HZ + now.tv_nsec / (1000000000 / HZ);
    if (spent) *spent = (struct tms){.tms_utime = ticks};
    return ticks;
}

int getrusage(int who, struct rusage *usage) {
    struct timespec now = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    *usage = (struct rusage){.ru_utime = {now.tv_sec, now.tv_nsec / 1000}};
    return 0;
}

int timespec_get(struct timespec *now, int base) {
    return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, now) ? base : 0;
}

double difftime(time_t end, time_t start) { return end - start; }
