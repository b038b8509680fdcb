/* What libweft's hook policy keeps in each call, and the parts that it is made of. */
#ifndef WEFT__CALL_STATE_H
#define WEFT__CALL_STATE_H

#include "hooks.h"

typedef struct __attribute__((may_alias)) weft__call_state {
    struct weft__wait_queue *queue; /* while the call is the first in one */
    bool gives_way_at_end;
    bool interrupted;   /* by a signal: there is one more attempt, and no more waits */
    bool has_threshold; /* it may go on waiting though the descriptor is readable */
    /* For a read of a device. */
    bool knows_terminal, is_raw;
    unsigned char vmin, vtime;
} weft__call_state;

_Static_assert(sizeof(weft__call_state) <= sizeof((weft__call){0}.policy_state), "it has to fit");

#define WEFT__STATE_OF(call) ((weft__call_state *)(call)->policy_state)

/* ---- hook_policy.c ---- */

/* The task may have learnt that descriptors are ready. No read is skipped for the rest of its turn,
 * and its next `count` calls do not give way. */
void weft__record_ready(int count);

/* Waits as a call in this direction would, but moves nothing. Returns what poll then says, or fails
 * as weft__retry does. */
int weft__wait_until_ready(int fd, int event, const char *name);

/* ---- sockets.c ---- */

/* Set for good once the program has used urgent data, SO_RCVLOWAT or TCP_ULP on any socket. After
 * that, a short read no longer proves that a socket is empty. */
extern atomic_bool weft__unusual_sockets;

/* call->attempt for a socket, with the answer that one blocking call would have given. */
ssize_t weft__attempt_to_receive(weft__call *call);
ssize_t weft__attempt_to_send(weft__call *call);

/* Whether a transfer that has moved something ends here, as the kernel's own would. */
bool weft__ends_early(const weft__call *call);

/* ---- devices.c ---- */

/* call->attempt for read, write and their vector forms, on what is not a socket. */
ssize_t weft__attempt_on_device(weft__call *call);

/* The attempt for a descriptor that has turned down RWF_NOWAIT. */
ssize_t weft__attempt_without_flag(weft__call *call);

/* Goes on with a read of a raw terminal, whose first weft__retry gave `moved`. */
ssize_t weft__finish_raw_read(weft__call *call, ssize_t moved);

/* ---- wait_queue.c ---- */

#define WEFT__FIRST_IN_QUEUE 1

/* Joins the queue. Gives WEFT__FIRST_IN_QUEUE if the call is to wait for the descriptor itself, and
 * otherwise what weft__call_wait would. */
WEFT__NOINLINE int weft__wait_queue_join(weft__call *call);

/* For the first in the queue, once it has stopped waiting. `error` is 0, or what ended its wait. */
WEFT__NOINLINE void weft__wait_queue_leave(weft__call *call, int error);

#endif
