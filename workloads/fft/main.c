/* Transforms a sliding window over a signal. Four of its bins have plain sums as their exact values. */
#include "fft.h"
#include <stdio.h>
#include <stdlib.h>

enum { WINDOWS = 64, TOLERANCE = 8 };

static struct sample signal[POINTS + WINDOWS], spectrum[POINTS];

/* Bin POINTS / 4 x `turns`, whose twiddle factors are the powers of -i. */
static int matches(const struct sample *window, int turns) {
    int real = 0, imaginary = 0;
    for (int i = 0; i < POINTS; i++) {
        int quarter = i * turns % 4, sign = quarter & 2 ? -1 : 1;
        real += sign * (quarter & 1 ? window[i].imaginary : window[i].real);
        imaginary += sign * (quarter & 1 ? -window[i].real : window[i].imaginary);
    }
    struct sample bin = spectrum[POINTS / 4 * turns];
    return abs(bin.real - real / POINTS) <= TOLERANCE && abs(bin.imaginary - imaginary / POINTS) <= TOLERANCE;
}

/* Parseval's theorem, to 1%, covers the other bins. */
static int keeps_energy(const struct sample *window) {
    int before = 0, after = 0;
    for (int i = 0; i < POINTS; i++) {
        before += (window[i].real * window[i].real + window[i].imaginary * window[i].imaginary) / POINTS;
        after += spectrum[i].real * spectrum[i].real + spectrum[i].imaginary * spectrum[i].imaginary;
    }
    return abs(after - before) < before / 100;
}

int main(void) {
    for (uint32_t i = 0, seed = 1; i < POINTS + WINDOWS; i++) {
        seed = seed * 1664525 + 1013904223;
        signal[i] = (struct sample){(int32_t)seed >> 17, (int32_t)(seed << 10) >> 17};
    }
    uint32_t digest = 0;
    for (int start = 0; start < WINDOWS; start++) {
        fft(signal + start, spectrum);
        if (start < 4 && !(matches(signal + start, start) && keeps_energy(signal + start)))
            return puts("fft: wrong spectrum"), 1;
        digest = (digest * 31 + spectrum[start].real) * 31 + spectrum[POINTS - 1 - start].imaginary;
    }
    printf("fft %08x\n", digest);
    return 0;
}
