/* The process's one table of descriptors: the contract for table.c, which you write. */
#ifndef WEFT__FD_TABLE_H
#define WEFT__FD_TABLE_H

#include <weft/io.h>

#include "waiter.h"

/* Who waits for one direction. */
typedef struct weft__fd_side {
    weft__waitlist tasks;
    struct weft__callback *callback;
} weft__fd_side;

/* Lab 6 keeps here what it knows about the descriptor. */
typedef struct weft__fd_state {
    atomic_uint flags;
    atomic_uint epoch;
    _Atomic weft_time wait_limit[2];
    weft__mutex lock;
} weft__fd_state;

/* All zero is a valid entry, for a descriptor that nobody has waited for. */
typedef struct weft__fd {
    weft__mutex lock;
    /* Tells apart the descriptors that have had this number. Raised under the lock. */
    _Atomic uint32_t generation;
    weft__fd_side sides[2]; /* guarded by the lock */
    weft__fd_state state;
} weft__fd;

/* Where a direction's side is. `event` is valid. */
static inline unsigned weft__side_index(int event)
{
    return (event & WEFT_WRITE) != 0;
}

/* With the entry's lock held: from now on the number stands for another descriptor. */
static inline void weft__fd_next_generation(weft__fd *entry)
{
    atomic_store_explicit(&entry->state.flags, 0, memory_order_relaxed);
    atomic_store_explicit(&entry->generation, entry->generation + 1, memory_order_release);
}

/* ---- Yours to write. Any thread may call these at any time, also from a signal handler. ---- */

/* The entry for `fd`, growing the table if need be. One number always gives the same entry: entries
 * never move. The table takes memory only near the numbers that are used.
 * -EBADF unless 0 <= fd < WEFT_MAX_FDS; -ENOMEM. */
int weft__fd_get(int fd, weft__fd **out);

/* The same, but NULL where that would have to grow the table or fail. */
weft__fd *weft__fd_find(int fd);

/* ---- Given. The table gets its memory here, not from malloc. ---- */

/* `size` zeroed bytes, or NULL. They are never freed, because a thread may close a descriptor while
 * the process exits. In the child of a fork they are zero again: nobody waits there. */
void *weft__table_alloc(size_t size);

/* For memory that no other thread has seen, such as the loser's of a race to grow the table. */
void weft__table_free(void *memory);

#endif
