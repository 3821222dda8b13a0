#if defined(__riscv) && __riscv_xlen == 32 && defined(__GNUC__) && !defined(OPSMITH_PORTABLE) && !defined(__OPSMITH__)

// The registers' numbers, for the words that no format of .insn describes.
#define OPSMITH__REGISTERS \
    ".set .Lopsmith_next, 0\n" \
    ".irp name, zero,ra,sp,gp,tp,t0,t1,t2,s0,s1,a0,a1,a2,a3,a4,a5,a6,a7,s2,s3,s4,s5,s6,s7,s8,s9,s10,s11,t3,t4,t5,t6\n" \
    ".set .Lopsmith_\\name, .Lopsmith_next\n.set .Lopsmith_next, .Lopsmith_next + 1\n.endr\n"

// Does not compile if an immediate is one that its field cannot hold.
#ifdef __cplusplus
#define OPSMITH__ASSERT static_assert
#else
#define OPSMITH__ASSERT _Static_assert
#endif
#define OPSMITH__CHECK(value, least, greatest, step) \
    OPSMITH__ASSERT((value) >= (least) && (value) <= (greatest) && (value) % (step) == 0, "immediate out of range")
