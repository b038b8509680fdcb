/* The part of a channel that weft_select shares with your chan.c. */
#ifndef WEFT__CHAN_INTERNAL_H
#define WEFT__CHAN_INTERNAL_H

#include <weft/chan.h>

#include "waiting.h"

/* The first member of your struct weft_chan. All zero is right for a new channel.
 * A waiting sender's node has its value in `data`. A waiting receiver's gets the value there.
 * Either is woken with 0 once its value has moved, or with -EPIPE. A node may belong to a wait that
 * is over. */
typedef struct weft__chan_core {
    weft__mutex lock; /* guards the whole channel */
    weft__waitlist senders, receivers;
} weft__chan_core;

static inline weft__chan_core *weft__core_of(weft_chan *chan)
{
    return (weft__chan_core *)chan;
}

WEFT__HOT int weft_chan_send(weft_chan *chan, void *value);
WEFT__HOT int weft_chan_recv(weft_chan *chan, void **value);

/* ---- Yours to write. With the lock held, each does its work if that needs no waiting, and returns
 * 0, -EAGAIN or -EPIPE. If it has claimed a waiter it stores the node in *partner, for the caller
 * to pass to weft__deliver_to after unlocking. Otherwise *partner is NULL. ---- */

int weft__chan_put(weft_chan *chan, void *value, weft__wait_node **partner);
int weft__chan_take(weft_chan *chan, void **value, weft__wait_node **partner);

#endif
