#include <stddef.h>
#include <stdint.h>

struct adpcm {
    int predicted;
    int step_index;
};

/* Two samples make one byte, the first in its high half. */
void adpcm_encode(struct adpcm *state, const int16_t *samples, uint8_t *codes, size_t bytes);
void adpcm_decode(struct adpcm *state, const uint8_t *codes, int16_t *samples, size_t bytes);
