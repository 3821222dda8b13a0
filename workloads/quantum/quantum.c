/* Gates that permute basis states. Each loop reaches the array through the register, so only an alias
   analysis can tell that storing `bits` leaves `reg->states` alone. */
#include "quantum.h"

void gate_not(struct quantum_register *reg, uint32_t targets) {
    for (int i = 0, size = reg->size; i < size; i++) reg->states[i].bits ^= targets;
}

void gate_controlled_not(struct quantum_register *reg, uint32_t control, uint32_t target) {
    for (int i = 0, size = reg->size; i < size; i++)
        if (reg->states[i].bits & control) reg->states[i].bits ^= target;
}

void gate_toffoli(struct quantum_register *reg, uint32_t controls, uint32_t target) {
    for (int i = 0, size = reg->size; i < size; i++)
        if ((reg->states[i].bits & controls) == controls) reg->states[i].bits ^= target;
}
