/* pthread barriers. There is no way to try one of libc's, so only those that processes share are
 * libc's, and the others are made here in the same bytes. */
#include "locking.h"

#include <limits.h>

typedef struct __attribute__((may_alias)) barrier {
    weft__mutex lock;
    int count, arrived; /* guarded by the lock */
    atomic_int round;
    atomic_int users; /* calls that have yet to return, and DESTROYING */
    uint64_t mark;    /* OURS, in bytes that libc does not use */
} barrier;

_Static_assert(sizeof(barrier) <= sizeof(pthread_barrier_t), "it must fit");

#define OURS UINT64_C(0x7765667462617272)
enum {
    DESTROYING = 1 << 30
};

/* Rises when the last user leaves a barrier that is being destroyed, and so may be gone. */
static atomic_int emptied;

WEFT__HOOK int pthread_barrier_init(pthread_barrier_t *bytes,
                                    const pthread_barrierattr_t *attributes, unsigned count)
{
    int error = WEFT__LIBC(pthread_barrier_init)(bytes, attributes, count);
    if (error)
        return error;
    int sharing = PTHREAD_PROCESS_PRIVATE;
    if (attributes)
        pthread_barrierattr_getpshared(attributes, &sharing);
    barrier *it = (barrier *)bytes;
    if (sharing == PTHREAD_PROCESS_PRIVATE)
        *it = (barrier){.count = (int)count, .mark = OURS};
    else
        it->mark = 0;
    return 0;
}

WEFT__HOOK int pthread_barrier_wait(pthread_barrier_t *bytes)
{
    barrier *it = (barrier *)bytes;
    if (it->mark != OURS)
        return WEFT__LIBC(pthread_barrier_wait)(bytes);
    it->users++;
    weft__lock(&it->lock);
    int round = it->round;
    bool is_last = ++it->arrived == it->count;
    if (is_last) {
        it->arrived = 0;
        it->round++;
    }
    weft__unlock(&it->lock);

    if (is_last)
        weft__futex_wake(&it->round, INT_MAX);
    bool parks = weft__parks_for_event(it, WEFT__CALLER);
    while (it->round == round)
        weft__futex_wait(&it->round, round, parks, "pthread_barrier_wait", WEFT__NO_TIMEOUT);
    if (atomic_fetch_sub(&it->users, 1) == DESTROYING + 1) {
        emptied++;
        weft__futex_wake(&emptied, INT_MAX);
    }
    return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

/* Whoever has come through may destroy it, though the others have yet to run. */
WEFT__HOOK int pthread_barrier_destroy(pthread_barrier_t *bytes)
{
    barrier *it = (barrier *)bytes;
    if (it->mark != OURS)
        return WEFT__LIBC(pthread_barrier_destroy)(bytes);
    bool parks = weft__parks_for_lock(it, WEFT__CALLER);
    it->users |= DESTROYING;
    for (int seen = emptied; it->users != DESTROYING; seen = emptied)
        weft__futex_wait(&emptied, seen, parks, "pthread_barrier_destroy", WEFT__NO_TIMEOUT);
    it->mark = 0;
    return 0;
}
