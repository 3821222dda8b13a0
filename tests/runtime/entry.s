# What opsmith itself supplies to the runtime, for builds with clang and lld alone.
    .text
    .globl _start, __opsmith_syscall, __opsmith_constructors, __opsmith_destructors
_start:
    mv a0, sp
    tail __opsmith_start

__opsmith_syscall:
    mv a7, a0
    mv a0, a1
    mv a1, a2
    mv a2, a3
    mv a3, a4
    mv a4, a5
    ecall
__opsmith_constructors:
__opsmith_destructors:
    ret
