/* The hooks' one seam. A program links one implementation of these. In lab 6 that is hook_policy.c,
 * where most are a line long. libweft's adds speed and rare cases around the same code of yours. */
#ifndef WEFT__HOOK_POLICY_H
#define WEFT__HOOK_POLICY_H

#include "libc.h"

typedef struct weft__call weft__call;

/* ---- Your code calls these. ---- */

/* Calls call->attempt. If the descriptor turns down RWF_NOWAIT, it finds another way. */
ssize_t weft__attempt(weft__call *call);

/* Counts the wait in call->waits, and calls your weft__call_park. */
int weft__call_wait(weft__call *call);

/* weft_sleep_until, which a policy may cut short with -EINTR. */
int weft__sleep_interruptibly(weft_time deadline);

/* The last step of weft_run, once its scheduler is gone: ends what the policy has started. */
void weft__after_run(void);

/* ---- Only given code calls the rest. ---- */

void weft__on_run(void);

/* Round each call. The first returns true if the descriptor has to be looked up again. */
bool weft__on_call_begin(weft__call *call);
ssize_t weft__on_call_end(weft__call *call, ssize_t result);

/* An attempt with a system call that cannot be told not to wait, after poll has said `ready`. */
ssize_t weft__attempt_blocking(weft__call *call, ssize_t (*blocking)(weft__call *call), bool ready);

/* poll in a task, with 0 as the deadline for "do not wait". It fails in Weft's way. */
int weft__poll_until(struct pollfd *fds, nfds_t count, weft_time deadline);

/* libc's fcntl, for the commands that wait for a lock on a file. */
int weft__wait_for_record_lock(int fd, int command, void *range);

/* Whether a signal handler is known to be running here. It must not park, or take a lock. */
bool weft__in_signal_handler(void);

/* weft_io_forget, for a hook that a signal handler may call. */
void weft__forget(int fd);

/* What a policy has to hear of before it may leave out a read that it expects to fail. */
typedef enum weft__hint {
    WEFT__ASKED_WHAT_IS_UNREAD,
    WEFT__READS_MAY_STOP_SHORT /* urgent data, SO_RCVLOWAT or TCP_ULP is in use */
} weft__hint;
void weft__on_hint(weft__hint hint);

#endif
