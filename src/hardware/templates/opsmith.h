// The custom instructions of @MACHINE@, written by opsmith.
//
// With GCC or clang for 32-bit RISC-V, each opsmith_NAME is that one instruction. Anywhere else, or with
// OPSMITH_PORTABLE defined, it is plain C. Two results come as the low and high halves of a uint64_t.
#ifndef OPSMITH_H
#define OPSMITH_H

#include <stdint.h>

@BODY@
#endif
