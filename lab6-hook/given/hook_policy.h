/* Where the final stage attaches to the hooks. */
#ifndef WEFT__HOOK_POLICY_H
#define WEFT__HOOK_POLICY_H

#include <stdbool.h>

/* The time slice, for lab 6's hooks. The first is for a call that could wait, and the second for
 * one that only tries and finds nothing; if either is true, the task is to yield. With the third,
 * its next `count` calls do not end the slice. */
bool weft__slice_is_over(void);
bool weft__is_busy_waiting(void);
void weft__spare_calls(unsigned count);

/* When weft_run is about to make its scheduler. */
void weft__on_run(void);

/* In a signal handler, after the program's own has returned. */
void weft__on_signal(int number);

/* Round a hooked call's wait, which a signal may end with -EINTR. `restarts` says that a handler
 * with SA_RESTART does not. The second tells whether such a signal came, whatever ended the wait.
 */
void weft__interruptible_begin(bool restarts);
bool weft__interruptible_end(void);

#endif
