#include "waiter.h"
#include "at_fork.h"

#include "extension.h"

static WEFT__THREAD_LOCAL weft__thread_waiter this_thread;
static WEFT__THREAD_LOCAL bool ready;

/* The semaphore is never destroyed: on Linux it holds nothing outside its own bytes. */
weft__waiter *weft__waiter_of_thread(void)
{
    if (ready)
        return &this_thread.waiter;
    if (weft_sem_init(&this_thread.woken, 0))
        weft__panic("cannot make a semaphore for this thread");
    weft__never_park_on(&this_thread.woken.lock);
    ready = true;
    return &this_thread.waiter;
}

/* Locks that outlive every object, shared out by address. */
enum {
    DOORS = 64
};
static struct {
    _Alignas(64) weft__mutex lock;
} doors[DOORS];

static weft__mutex *door_of(const weft__mutex *lock)
{
    return &doors[(uintptr_t)lock / 16 % DOORS].lock;
}

/* A node that has not been dropped is in its list, or is being taken out. So the object is not
 * being destroyed yet, and cannot be while we hold its door. */
void weft__leave_object(weft__wait_node *node, weft__mutex *lock)
{
    weft__lock(door_of(lock));
    if (!atomic_load_explicit(&node->dropped, memory_order_acquire))
        weft__waitlist_leave(node, lock);
    weft__unlock(door_of(lock));
}

void weft__let_leavers_finish(const weft__mutex *lock)
{
    weft__lock(door_of(lock));
    weft__unlock(door_of(lock));
}

static void open_doors(void)
{
    memset(doors, 0, sizeof doors);
}

__attribute__((constructor)) static void open_doors_after_fork(void)
{
    weft__at_fork(NULL, NULL, open_doors);
}
