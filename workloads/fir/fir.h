#include <stddef.h>
#include <stdint.h>

enum { TAPS = 32 };

/* Filters an even `count` of samples. `input` starts with the TAPS - 1 samples that came before. */
void fir(const int16_t taps[TAPS], const int16_t *input, int16_t *output, size_t count);
