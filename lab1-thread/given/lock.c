#include <linux/futex.h>

#include "lock.h"
#include "sys.h"

/* A holder that is running lets go within this many looks; sleeping would cost more. */
enum {
    SPINS = 1000
};

void weft__lock_contended(weft__mutex *mutex)
{
    for (int i = 0; i < SPINS; i++) {
        int state = atomic_load_explicit(&mutex->state, memory_order_relaxed);
        if (state == WEFT__UNLOCKED && weft__try_lock(mutex))
            return;
    }
    while (atomic_exchange(&mutex->state, WEFT__CONTENDED) != WEFT__UNLOCKED)
        WEFT__SYSCALL(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, WEFT__CONTENDED);
}

void weft__unlock_contended(weft__mutex *mutex)
{
    WEFT__SYSCALL(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}
