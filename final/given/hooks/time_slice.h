/* The time slice, as the hooks use it. */
#ifndef WEFT__TIME_SLICE_H
#define WEFT__TIME_SLICE_H

#include <stdbool.h>

/* The first is for a call that could wait, and the second for one that only tries and finds
 * nothing. If either is true, the task is to yield. */
bool weft__slice_is_over(void);
bool weft__is_busy_waiting(void);

/* The task's next `count` calls do not end its slice. */
void weft__spare_calls(unsigned count);

#endif
