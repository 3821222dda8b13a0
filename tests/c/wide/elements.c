/* The hot loop of a quantum-register simulator, over 8 MiB. Only types tell that its store leaves `s->array` alone. */
#include <stdint.h>
#include <stdlib.h>

struct element { float amplitude; uint32_t field; };
struct state { struct element *array; };
enum { ELEMENTS = 1 << 20 };

void flip(struct state *s, int count, uint32_t mask) {
    for (int i = 0; i < count; i++) s->array[i].field ^= mask;
}

int main(int argc, char **argv) {
    struct state s = {malloc(ELEMENTS * sizeof *s.array)};
    for (uint32_t i = 0; i < ELEMENTS; i++) s.array[i].field = i;
    flip(&s, ELEMENTS + 1 - argc, 0x55);
    for (uint32_t i = 0; i < ELEMENTS; i++)
        if (s.array[i].field != (i ^ 0x55)) return 1;
    return 0;
}
