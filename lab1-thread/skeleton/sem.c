/* The counting semaphore. <weft/sem.h> has each call's full contract. */
#include <errno.h>
#include <limits.h>

#include <weft/sem.h>

#include "todo.h"
#include "util.h"

/* Starts with `count` units. On failure, leaves nothing to destroy. */
int weft_sem_init(weft_sem *sem, unsigned count)
{
    WEFT_TODO("1.1", sem, count);
}

/* No thread is waiting. */
void weft_sem_destroy(weft_sem *sem)
{
    WEFT_TODO("1.1", sem);
}

/* Adds a unit, or gives -EOVERFLOW. The thread that takes it may destroy the semaphore at once. */
int weft_sem_post(weft_sem *sem)
{
    WEFT_TODO("1.1", sem);
}

/* Sleeps until it can take a unit. */
void weft_sem_wait(weft_sem *sem)
{
    WEFT_TODO("1.1", sem);
}

/* Takes a unit or gives -EAGAIN. */
int weft_sem_try_wait(weft_sem *sem)
{
    WEFT_TODO("1.1", sem);
}

/* Takes a unit or gives -ETIMEDOUT. The deadline is on CLOCK_MONOTONIC. */
int weft_sem_wait_until(weft_sem *sem, weft_time deadline)
{
    WEFT_TODO("1.2", sem, deadline);
}
