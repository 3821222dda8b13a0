/* There is one locale, "C". */
#ifndef _LOCALE_H
#define _LOCALE_H

#include <stddef.h>

enum { LC_CTYPE, LC_NUMERIC, LC_TIME, LC_COLLATE, LC_MONETARY, LC_MESSAGES, LC_ALL };

char *setlocale(int, const char *);

#endif
