static inline float opsmith__float(uint32_t bits) {
    union { uint32_t bits; float value; } both = {bits};
    return both.value;
}

static inline uint32_t opsmith__bits(float value) {
    union { float value; uint32_t bits; } both = {value};
    return value != value ? 0x7fc00000 : both.bits;
}

static inline int64_t opsmith__integer(float value, int64_t least, int64_t greatest) {
    return value != value ? 0 : value <= (float)least ? least : value >= (float)greatest ? greatest : (int64_t)value;
}
