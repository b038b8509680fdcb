/* The helper threads, as the hooks use them. <weft/blocking.h> is the public side. */
#ifndef WEFT__HELPERS_H
#define WEFT__HELPERS_H

#include <weft/blocking.h>

/* weft_blocking for a task, with an `arg` on the heap that points into no stack. The wait can then
 * be cancelled at any time. After -ECANCELED `arg` is no longer the caller's: discard(arg) is
 * called, here or on a helper, whether or not fn has run. After any other result it still is.
 * With a NULL `discard`, only a wait for room in the queue can be cancelled. */
int weft__offload(weft_fn fn, void *arg, weft_fn discard, const char *reason);

/* The same with a NULL `discard`, on a thread of its own. It is for a wait that only another
 * process can end, and that would otherwise keep a helper from work that may be needed first. */
int weft__offload_alone(weft_fn fn, void *arg, const char *reason);

/* Ends the helper threads, unless another scheduler's tasks are using them. */
void weft__stop_helpers(void);

/* How many helpers there are, if none has work; otherwise 0. */
size_t weft__idle_helpers(void);

#endif
