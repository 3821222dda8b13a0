#include <stddef.h>
#include <stdint.h>

/* SHA3-256 of a message that is a whole number of little-endian 64-bit lanes. */
void sha3_256(const uint64_t *message, size_t lanes, uint64_t digest[4]);
