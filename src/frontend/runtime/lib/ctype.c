/* The out-of-line copies of <ctype.h>'s functions. */
#define __CTYPE
#include <ctype.h>
