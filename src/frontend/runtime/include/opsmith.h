/* What a program can ask of the simulator. */
#ifndef _OPSMITH_H
#define _OPSMITH_H

/* The cycles run so far. */
unsigned long long opsmith_cycles(void);

#endif
