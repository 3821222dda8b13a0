/* The one thread has nobody to yield to. */
#ifndef _SCHED_H
#define _SCHED_H

#define sched_yield() 0

#endif
