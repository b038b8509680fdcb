/* If your code for a later lab takes a pthread lock, the make rules send the call here. The final
 * stage's hooks let other tasks run while a program waits for a lock, which the library could not
 * survive in the middle of its own work. These calls always block the thread. */
#include <pthread.h>

#include "lock.h"

#define BLOCKING(name, type)              \
    int weft__blocking_##name(type *lock) \
    {                                     \
        weft__locks_held++;               \
        int error = pthread_##name(lock); \
        weft__locks_held--;               \
        return error;                     \
    }

BLOCKING(mutex_lock, pthread_mutex_t)
BLOCKING(rwlock_rdlock, pthread_rwlock_t)
BLOCKING(rwlock_wrlock, pthread_rwlock_t)
BLOCKING(spin_lock, pthread_spinlock_t)
