#include <stdint.h>

/* Writes (|Gx| + |Gy|) / 4, saturated to a byte, for every pixel but those of the border. */
void sobel(const uint8_t *restrict image, uint8_t *restrict edges, int width, int height);
