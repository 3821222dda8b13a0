#include <stdint.h>

enum { POINTS = 256 };

struct sample {
    int16_t real, imaginary;
};

/* The discrete Fourier transform, divided by POINTS. */
void fft(const struct sample input[POINTS], struct sample output[POINTS]);
