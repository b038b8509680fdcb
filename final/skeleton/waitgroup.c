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
    WEFT_TODO("7.3", out);
}

/* Uses weft__check_unused, with the words "wait group". NULL is allowed. */
void weft_waitgroup_destroy(weft_waitgroup *group)
{
    WEFT_TODO("7.3", group);
}

/* -EOVERFLOW, and the count is then as it was. */
int weft_waitgroup_add(weft_waitgroup *group, size_t count)
{
    WEFT_TODO("7.3", group, count);
}

/* At 0 every wait ends. -EINVAL if the count is 0 already. */
int weft_waitgroup_done(weft_waitgroup *group)
{
    WEFT_TODO("7.3", group);
}

/* Returns at once if the count is 0. */
int weft_waitgroup_wait_until(weft_waitgroup *group, weft_time deadline)
{
    WEFT_TODO("7.3", group, deadline);
}

int weft_waitgroup_wait(weft_waitgroup *group)
{
    return weft_waitgroup_wait_until(group, WEFT_NEVER);
}
