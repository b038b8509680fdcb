#include "waiter.h"

static WEFT__THREAD_LOCAL weft__thread_waiter this_thread;
static WEFT__THREAD_LOCAL bool ready;

/* The semaphore is never destroyed: on Linux it holds nothing outside its own bytes. */
weft__waiter *weft__waiter_of_thread(void)
{
    if (!ready && weft_sem_init(&this_thread.woken, 0))
        weft__panic("cannot make a semaphore for this thread");
    ready = true;
    return &this_thread.waiter;
}
