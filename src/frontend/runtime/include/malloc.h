/* An older home of the allocator's declarations. */
#ifndef _MALLOC_H
#define _MALLOC_H

#include <stdlib.h>

void *memalign(size_t, size_t);

#endif
