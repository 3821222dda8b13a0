/* The counts must be those of sequence A000170 in the OEIS. */
#include "queens.h"
#include <stdio.h>

enum { LARGEST = 11 };

static const unsigned known[LARGEST] = {1, 0, 0, 2, 10, 4, 40, 92, 352, 724, 2680};

int main(void) {
    unsigned total = 0;
    for (int side = 1; side <= LARGEST; side++) {
        unsigned count = count_placements(side);
        if (count != known[side - 1]) return puts("queens: wrong count"), 1;
        total += count;
    }
    printf("queens %u\n", total);
    return 0;
}
