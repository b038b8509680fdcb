/* Whoever can park: a task or a plain thread. The wait list for them is declared here too; you
 * write park.c and waitlist.c. */
#ifndef WEFT__WAITER_H
#define WEFT__WAITER_H

#include <weft/park.h>
#include <weft/sem.h>

#include "list.h"
#include "lock.h"

/* Waiters in the order they came. All zero is empty. It has no lock of its own: it is part of some
 * object, such as a channel, and that object's lock guards it and the nodes in it. */
typedef struct weft__waitlist {
    weft__list nodes;
} weft__waitlist;

typedef struct weft__wait_node {
    weft__link link;
    weft__waitlist *list; /* NULL once it has been taken out */
    weft_token token;
    bool claimed;        /* the wait was won through this node */
    atomic_bool dropped; /* see weft__node_dropped */
    void *data;          /* for the list's user: a channel passes its value here */
} weft__wait_node;

#define WEFT__CANCELLED UINT64_MAX

typedef struct weft__waiter {
    /* The open wait's ticket until a waker wins it, otherwise 0. Any thread. */
    _Atomic uint64_t ticket;
    /* Written by the winner, then read by the waiter. */
    int result;

    /* The waiter's own thread. */
    bool prepared;      /* a wait is open */
    bool shielded;      /* cancellation does not end its waits for now */
    const char *reason; /* while it is parked */
    /* NULL unless the task can be cancelled. It holds the latest wait's ticket, or WEFT__CANCELLED.
     */
    _Atomic uint64_t *cancellation;

    struct weft__worker *worker; /* constant; NULL for a plain thread */
    weft__wait_node node;        /* not on the stack, which may be copied away during the wait */
} weft__waiter;

static inline bool weft__waiter_is_cancelled(const weft__waiter *waiter)
{
    return waiter->cancellation && *waiter->cancellation == WEFT__CANCELLED;
}

/* A plain thread sleeps on its semaphore. */
typedef struct weft__thread_waiter {
    weft__waiter waiter;
    weft_sem woken;
} weft__thread_waiter;

/* What only a plain thread, or a rare case, needs is kept out of a task's way. */
WEFT__NOINLINE weft__waiter *weft__waiter_of_thread(void);

WEFT__NOINLINE void weft_park_abandon(void);

static inline weft_sem *weft__waiter_sem(weft__waiter *waiter)
{
    return &WEFT__CONTAINER(waiter, weft__thread_waiter, waiter)->woken;
}

/* ---- Yours to write, in park.c. weft_wake is these two together. ---- */

/* Tries to win the wait. The winner must call weft__deliver; until it does, the waiter stays
 * parked, so the winner may write to the waiter's memory. */
bool weft__claim(weft_token token);

/* Stores the result and makes the waiter runnable. After this, the waiter may be gone. */
void weft__deliver(weft__waiter *waiter, int result);

/* ---- Yours to write, in waitlist.c. All but `leave` are called with the list's lock held. ---- */

/* Appends `node` for the wait that `token` names, leaving its `data` alone. One wait may have nodes
 * in several lists. */
void weft__waitlist_add(weft__waitlist *list, weft__wait_node *node, weft_token token);

/* Takes nodes from the front until it wins one's wait, and returns that node marked `claimed`; the
 * caller then calls weft__deliver. Nodes whose waits were over are dropped, with
 * weft__node_dropped. NULL if none is left.
 */
weft__wait_node *weft__waitlist_claim(weft__waitlist *list);

/* Wakes every waiter, in order, and returns how many waits it won. The list ends up empty. */
size_t weft__waitlist_wake_all(weft__waitlist *list, int result);

/* For the waiter, after its park, without the lock: makes sure that the node is in no list. If the
 * node was claimed it touches neither the lock nor the list, which may have been freed. */
void weft__waitlist_leave(weft__wait_node *node, weft__mutex *lock);

/* ---- Given. ---- */

/* The last thing to do to a node that was taken out and not won. It tells the waiter that it need
 * not come back to the list, which may be freed before the waiter next runs. */
static inline void weft__node_dropped(weft__wait_node *node)
{
    atomic_store_explicit(&node->dropped, true, memory_order_release);
}

/* weft__waitlist_leave, for an object that may be destroyed meanwhile. The node's `dropped` was
 * false when it was added. Whoever destroys the object calls the second function first. */
WEFT__NOINLINE void weft__leave_object(weft__wait_node *node, weft__mutex *lock);
void weft__let_leavers_finish(const weft__mutex *lock);

static inline bool weft__waitlist_is_empty(const weft__waitlist *list)
{
    return !list->nodes.first;
}

#endif
