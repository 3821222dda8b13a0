/* clang's own. In a hosted program it would hand over to the next <stdint.h> on the path, which is the host's when a
   program uses an installed header-only library. */
#pragma push_macro("__STDC_HOSTED__")
#undef __STDC_HOSTED__
#define __STDC_HOSTED__ 0
#include_next <stdint.h>
#pragma pop_macro("__STDC_HOSTED__")
