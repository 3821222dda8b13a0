#include <stdint.h>

enum { MAX_PARITY = 32 };

struct code {
    int parity;
    uint8_t generator_logs[MAX_PARITY]; /* highest power first, without the leading one */
};

void code_prepare(struct code *code, int parity);
/* Appends the parity bytes to a message of `length` bytes. */
void code_encode(const struct code *code, uint8_t *message, int length);
/* Counts the syndromes of a codeword that are not zero. */
int code_check(const struct code *code, const uint8_t *codeword, int length);
