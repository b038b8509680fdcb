// The linker sends the library's calls of weft_sem_wait_until here.
#include "timed_waits.h"

_Atomic weft_time last_timed_wait;
void (*after_timeout)(void);

int __real_weft_sem_wait_until(weft_sem *sem, weft_time deadline);

int __wrap_weft_sem_wait_until(weft_sem *sem, weft_time deadline)
{
    atomic_store_explicit(&last_timed_wait, deadline, memory_order_relaxed);
    int result = __real_weft_sem_wait_until(sem, deadline);
    if (result == -ETIMEDOUT && after_timeout)
        after_timeout();
    return result;
}
