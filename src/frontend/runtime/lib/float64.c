/* Soft float for `double`. */
#define WIDTH 64
#include <bits/soft_float.h>
