/* Exact mathematics for `double`. */
#define WIDTH 64
#include <bits/exact_math.h>
