/* Strong and weak reference counts. <weft/lifetime.h> and given/timer_internal.h have the full
 * contracts. */
#include <errno.h>
#include <stdlib.h>

#include "timer_internal.h"

struct weft_lifetime {
    atomic_size_t references; /* the object lives while this is above 0 */
    atomic_size_t weak_count; /* and this struct while this is; all references count as one */
    weft_fn on_end;
    void *arg;
};

/* Starts with one reference. */
int weft_lifetime_create(weft_lifetime **out, weft_fn on_end, void *arg)
{
    weft_lifetime *lifetime = malloc(sizeof *lifetime);
    if (!lifetime)
        return -ENOMEM;
    *lifetime = (weft_lifetime){1, 1, on_end, arg};
    *out = lifetime;
    return 0;
}

/* The caller holds a reference. */
void weft_lifetime_retain(weft_lifetime *lifetime)
{
    lifetime->references++;
}

/* The last release calls on_end, which may destroy the timers that have this owner. */
void weft_lifetime_release(weft_lifetime *lifetime)
{
    if (--lifetime->references)
        return;
    if (lifetime->on_end)
        lifetime->on_end(lifetime->arg);
    weft__lifetime_unwatch(lifetime);
}

/* The caller holds a reference. */
void weft__lifetime_watch(weft_lifetime *lifetime)
{
    lifetime->weak_count++;
}

/* The struct is freed once it has no references, strong or weak. */
void weft__lifetime_unwatch(weft_lifetime *lifetime)
{
    if (--lifetime->weak_count == 0)
        free(lifetime);
}

/* Adds a reference, unless the count is 0: an object that has ended stays ended. */
bool weft__lifetime_try_retain(weft_lifetime *lifetime)
{
    for (size_t seen = lifetime->references; seen;) {
        if (atomic_compare_exchange_weak(&lifetime->references, &seen, seen + 1))
            return true;
    }
    return false;
}
