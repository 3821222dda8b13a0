#include <stdint.h>

struct basis_state {
    float amplitude;
    uint32_t bits;
};

/* A superposition, held as the basis states whose amplitude is not zero. */
struct quantum_register {
    int size;
    struct basis_state *states;
};

/* A gate takes its qubits as masks. */
void gate_not(struct quantum_register *reg, uint32_t targets);
void gate_controlled_not(struct quantum_register *reg, uint32_t control, uint32_t target);
void gate_toffoli(struct quantum_register *reg, uint32_t controls, uint32_t target);
