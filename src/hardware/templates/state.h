// In plain C the private state is arrays, which all the files of a program share. They are left out where unused.
#if !defined(__GNUC__)
#define OPSMITH__STATE static
#elif defined(__riscv) && __riscv_xlen == 32 && !defined(OPSMITH_PORTABLE)
#define OPSMITH__STATE static __attribute__((unused))
#else
#define OPSMITH__STATE __attribute__((weak))
#endif
