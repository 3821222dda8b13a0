#include <stddef.h>
#include <stdint.h>

/* A group is three bytes, or four characters. */
void base64_encode(const uint8_t *bytes, uint8_t *text, size_t groups);
/* Returns whether every character was in the alphabet. */
int base64_decode(const uint8_t *text, uint8_t *bytes, size_t groups);
