/* Exact mathematics for `float`. */
#define WIDTH 32
#include <bits/exact_math.h>
