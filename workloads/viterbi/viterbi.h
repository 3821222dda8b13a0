#include <stdint.h>

/* A frame ends with MEMORY zero bits, which return the encoder to its first state. */
enum { MEMORY = 6, STATES = 1 << MEMORY, FRAME = 512 };

/* The two code bits, as 2 x first + second, for the last seven input bits with the newest lowest. */
static inline unsigned code_bits(unsigned history) {
    return __builtin_parity(history & 0x6d) << 1 | __builtin_parity(history & 0x4f);
}

/* Each symbol is a confidence from 0 (surely a zero) to 255 (surely a one). */
void viterbi_decode(const uint8_t symbols[2 * FRAME], uint8_t bits[FRAME]);
