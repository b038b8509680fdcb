/* What pages.c and guard.c need from each other. */
#ifndef WEFT__GUARD_H
#define WEFT__GUARD_H

#include "stack.h"
#include "util.h"

/* Guards `count` stacks of `stride` bytes each, guard included, and commits their top pages, in two
 * system calls instead of two trips to the kernel for each. False if the kernel cannot. count
 * <= 64. */
bool weft__prepare_stacks(char *start, size_t stride, size_t count);

/* The pages that this thread mapped last, if they were prepared so. */
extern WEFT__THREAD_LOCAL const char *weft__guarded_already;

#endif
