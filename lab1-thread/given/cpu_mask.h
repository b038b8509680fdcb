/* A set of CPUs, for sched_getaffinity(2) and the CPU_*_S macros. The kernel refuses a mask smaller
 * than its own, and one cpu_set_t has only 1,024 bits. */
#ifndef WEFT__CPU_MASK_H
#define WEFT__CPU_MASK_H

#include <sched.h>

/* The most that Linux supports. */
#define WEFT__MAX_CPUS 8192

typedef struct weft__cpu_mask {
    cpu_set_t sets[WEFT__MAX_CPUS / CPU_SETSIZE];
} weft__cpu_mask;

#endif
