/* Subtracts one two-qubit number from another in superposition, with the ripple-carry adder of Cuccaro,
   Draper, Kutin and Moulton: b - a is the complement of (the complement of b) + a. */
#include "quantum.h"
#include <stdio.h>

enum { STATES = 1 << 15, SAMPLE_STEP = 61 };
enum { A0 = 1, A1 = 2, B0 = 4, B1 = 8, CARRY = STATES };

static struct basis_state states[STATES];

static void majority(struct quantum_register *reg, uint32_t carry, uint32_t b, uint32_t a) {
    gate_controlled_not(reg, a, b | carry);
    gate_toffoli(reg, carry | b, a);
}

static void unmajority_and_add(struct quantum_register *reg, uint32_t carry, uint32_t b, uint32_t a) {
    gate_toffoli(reg, carry | b, a);
    gate_controlled_not(reg, a, carry);
    gate_controlled_not(reg, carry, b);
}

int main(void) {
    struct quantum_register reg = {STATES, states};
    for (uint32_t i = 0; i < STATES; i++) states[i] = (struct basis_state){0.005524272f, i};

    gate_not(&reg, B0 | B1);
    majority(&reg, CARRY, B0, A0);
    majority(&reg, A0, B1, A1);
    unmajority_and_add(&reg, A0, B1, A1);
    unmajority_and_add(&reg, CARRY, B0, A0);
    gate_not(&reg, B0 | B1);

    uint32_t digest = 0;
    for (uint32_t i = 0; i < STATES; i += SAMPLE_STEP) {
        uint32_t difference = (i / B0 - i) % 4;
        if (states[i].bits != ((i & ~(B0 | B1)) | difference * B0)) return puts("quantum: wrong difference"), 1;
        digest = digest * 31 + states[i].bits;
    }
    printf("quantum %08x\n", digest);
    return 0;
}
