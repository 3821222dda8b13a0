/* BSD's string functions. */
#ifndef _STRINGS_H
#define _STRINGS_H

#include <string.h>

int bcmp(const void *, const void *, size_t);
void bcopy(const void *, void *, size_t);
void bzero(void *, size_t);
int ffs(int);

#endif
