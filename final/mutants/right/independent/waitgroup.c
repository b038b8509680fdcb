/* Wait groups. */
#include <stdlib.h>

#include <weft/sync.h>

#include "waiting.h"

struct weft_waitgroup {
    weft__mutex lock;
    size_t count;
    weft__waitlist waiters;
};

int weft_waitgroup_create(weft_waitgroup **out)
{
    return (*out = calloc(1, sizeof **out)) ? 0 : -ENOMEM;
}

void weft_waitgroup_destroy(weft_waitgroup *group)
{
    if (group)
        weft__check_unused(&group->lock, &group->waiters, "wait group");
    free(group);
}

int weft_waitgroup_add(weft_waitgroup *group, size_t count)
{
    weft__lock(&group->lock);
    bool fits = count <= SIZE_MAX - group->count;
    if (fits)
        group->count += count;
    weft__unlock(&group->lock);
    return fits ? 0 : -EOVERFLOW;
}

int weft_waitgroup_done(weft_waitgroup *group)
{
    int result = 0;
    weft__lock(&group->lock);
    if (group->count == 0)
        result = -EINVAL;
    else if (--group->count == 0)
        weft__waitlist_wake_all(&group->waiters, 0);
    weft__unlock(&group->lock);
    return result;
}

int weft_waitgroup_wait_until(weft_waitgroup *group, weft_time deadline)
{
    weft__lock(&group->lock);
    if (group->count)
        return weft__wait_in(&group->waiters, &group->lock, NULL, "group", deadline);
    weft__unlock(&group->lock);
    return 0;
}

int weft_waitgroup_wait(weft_waitgroup *group)
{
    return weft_waitgroup_wait_until(group, WEFT_NEVER);
}
