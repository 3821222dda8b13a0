/* clang's own limits, and the POSIX ones that programs size their buffers by. */
#ifndef _LIMITS_H
#define _LIMITS_H

/* As in stdint.h. */
#pragma push_macro("__STDC_HOSTED__")
#undef __STDC_HOSTED__
#define __STDC_HOSTED__ 0
#include_next <limits.h>
#pragma pop_macro("__STDC_HOSTED__")

#define PATH_MAX 4096
#define SSIZE_MAX INT_MAX

#endif
