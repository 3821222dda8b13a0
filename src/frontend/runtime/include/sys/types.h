/* POSIX's basic types. */
#ifndef _SYS_TYPES_H
#define _SYS_TYPES_H

#include <stddef.h>
#include <stdint.h>

typedef int ssize_t;
typedef long off_t;
typedef unsigned mode_t;
typedef int pid_t;
typedef long clock_t;
typedef int clockid_t;
typedef long long time_t;
typedef long suseconds_t;
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, u_int16_t;
typedef unsigned u_int, u_int32_t;
typedef unsigned long u_long;
typedef unsigned long long u_int64_t;

#endif
