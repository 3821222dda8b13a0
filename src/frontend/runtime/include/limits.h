/* clang's own limits, and the POSIX ones that programs size their buffers by. */
#ifndef _LIMITS_H
#define _LIMITS_H

#include_next <limits.h>

#define PATH_MAX 4096
#define SSIZE_MAX INT_MAX

#endif
