#include <stdint.h>

/* Transforms the block of pixels at `pixels`. The coefficients come out eight times too large. */
void forward_dct(const uint8_t *pixels, int stride, int16_t coefficients[64]);

/* Divides with rounding. A reciprocal is 2^16 over the step. */
void quantise(int16_t coefficients[64], const uint16_t reciprocals[64]);
