/* Declared so that programs which include this compile. A reachable call is refused. */
#ifndef _SETJMP_H
#define _SETJMP_H

typedef long jmp_buf[32];

__attribute__((__returns_twice__)) int setjmp(jmp_buf);
__attribute__((__noreturn__)) void longjmp(jmp_buf, int);

#endif
