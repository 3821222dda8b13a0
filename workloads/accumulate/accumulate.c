/* Both results can stay in registers only once it is known that an int and a float never overlap. */
#include "accumulate.h"

void accumulate(int *a, float *b, int count) {
    for (int i = 1; i < count; i++) {
        a[0] += a[i];
        b[0] *= b[i];
    }
}
