// Where pointers have more than 32 bits, define this as the byte that address 0 stands for.
#ifndef OPSMITH_MEMORY
#define OPSMITH_MEMORY 0
#endif

static inline uint32_t opsmith__load(uint32_t address, int bytes) {
    const uint8_t *at = (const uint8_t *)((uintptr_t)(OPSMITH_MEMORY) + address);
    uint32_t value = 0;
    for (int i = 0; i < bytes; i++) value |= (uint32_t)at[i] << 8 * i;
    return value;
}

static inline void opsmith__store(uint32_t address, int bytes, uint32_t value) {
    uint8_t *at = (uint8_t *)((uintptr_t)(OPSMITH_MEMORY) + address);
    for (int i = 0; i < bytes; i++) at[i] = (uint8_t)(value >> 8 * i);
}
