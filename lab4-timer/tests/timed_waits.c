// The linker sends the library's calls of weft_sem_wait_until here.
#include "timed_waits.h"

_Atomic weft_time last_timed_wait;

int __real_weft_sem_wait_until(weft_sem *sem, weft_time deadline);

int __wrap_weft_sem_wait_until(weft_sem *sem, weft_time deadline)
{
    atomic_store_explicit(&last_timed_wait, deadline, memory_order_relaxed);
    return __real_weft_sem_wait_until(sem, deadline);
}
