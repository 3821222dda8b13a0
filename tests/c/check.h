/* A test passes by exiting with 0. Inputs go through `hide`, so that clang cannot work out the answer. */
#include <stdio.h>
#include <stdlib.h>

#define CHECK(truth) ((truth) ? (void)0 : (printf("line %d\n", __LINE__), exit(1)))
#define APART __attribute__((noinline))
#define hide(value) ({ volatile __typeof__(value) hidden = (value); (__typeof__(value))hidden; })
