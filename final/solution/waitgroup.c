/* Wait groups. <weft/sync.h> has the full contracts, and given/waiting.h the helpers. */
#include <stdlib.h>

#include <weft/sync.h>

#include "todo.h"
#include "waiting.h"

/* Yours to change. */
struct weft_waitgroup {
    weft__mutex lock; /* guards the rest */
    size_t count;
    weft__waitlist waiters;
};

/* The count starts at 0. */
int weft_waitgroup_create(weft_waitgroup **out)
{
    // BEGIN TASK 7.3
    weft_waitgroup *group = calloc(1, sizeof *group);
    if (!group)
        return -ENOMEM;
    *out = group;
    return 0;
    // END TASK
}

/* Uses weft__check_unused, with the words "wait group". NULL is allowed. */
void weft_waitgroup_destroy(weft_waitgroup *group)
{
    // BEGIN TASK 7.3
    if (group)
        weft__check_unused(&group->lock, &group->waiters, "wait group");
    free(group);
    // END TASK
}

/* -EOVERFLOW, and the count is then as it was. */
int weft_waitgroup_add(weft_waitgroup *group, size_t count)
{
    // BEGIN TASK 7.3
    weft__lock(&group->lock);
    bool fits = count <= SIZE_MAX - group->count;
    if (fits)
        group->count += count;
    weft__unlock(&group->lock);
    return fits ? 0 : -EOVERFLOW;
    // END TASK
}

/* At 0 every wait ends. -EINVAL if the count is 0 already. */
int weft_waitgroup_done(weft_waitgroup *group)
{
    // BEGIN TASK 7.3
    weft__lock(&group->lock);
    bool counted = group->count > 0;
    if (counted && --group->count == 0)
        weft__waitlist_wake_all(&group->waiters, 0);
    weft__unlock(&group->lock);
    return counted ? 0 : -EINVAL;
    // END TASK
}

/* Returns at once if the count is 0. */
int weft_waitgroup_wait_until(weft_waitgroup *group, weft_time deadline)
{
    // BEGIN TASK 7.3
    weft__lock(&group->lock);
    if (group->count > 0)
        return weft__wait_in(&group->waiters, &group->lock, NULL, "wait group", deadline);
    weft__unlock(&group->lock);
    return 0;
    // END TASK
}

int weft_waitgroup_wait(weft_waitgroup *group)
{
    return weft_waitgroup_wait_until(group, WEFT_NEVER);
}
