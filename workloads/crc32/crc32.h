#include <stddef.h>
#include <stdint.h>

/* Extends `crc`, which is 0 for an empty message, over more bytes. */
uint32_t crc32(uint32_t crc, const uint8_t *bytes, size_t length);
