#include <stddef.h>
#include <stdint.h>

void sha256(const uint8_t *message, size_t length, uint32_t digest[8]);
