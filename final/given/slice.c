/* The time slice. A switch does not read the clock, so a slice is timed from the first time that
 * its task asks. */
#include "hooks/time_slice.h"
#include "runtime/state.h"
#include "waiting.h"

#define SLICE (2 * WEFT_MILLISECOND)

/* A call that only tries does not give way. But a task that is still trying after this long is
 * waiting for another in all but name, and would hang if that one never ran. */
#define BUSY_WAIT (100 * WEFT_MILLISECOND)

/* Most turns of a server make only this many hooked calls, and then need no clock at all. */
enum {
    FREE_CALLS = 2
};

static weft__worker_policy *current_slice(void)
{
    weft__worker *worker = weft__here.worker;
    weft__worker_policy *slice = worker->policy;
    uint64_t turn = atomic_load_explicit(&worker->policy->turns, memory_order_relaxed);
    if (slice->slice_turn != turn) {
        slice->slice_turn = turn;
        slice->free_calls = FREE_CALLS;
        slice->slice_began = slice->trying_since = 0;
    }
    return slice;
}

/* `since` is 0 the first time. */
static bool has_lasted(weft_time *since, weft_time length)
{
    weft_time now = weft__coarse_now();
    if (!*since)
        *since = now;
    return now - *since >= length;
}

bool weft__slice_is_over(void)
{
    weft__worker_policy *slice = current_slice();
    if (slice->free_calls == 0)
        return has_lasted(&slice->slice_began, SLICE);
    slice->free_calls--;
    return false;
}

bool weft__is_busy_waiting(void)
{
    weft__worker_policy *slice = current_slice();
    bool is_long = has_lasted(&slice->trying_since, BUSY_WAIT);
    if (is_long)
        slice->trying_since = 0;
    return is_long;
}

void weft__spare_calls(unsigned count)
{
    weft__worker_policy *slice = current_slice();
    slice->free_calls = count;
    slice->trying_since = 0;
}

int weft_maybe_yield(void)
{
    if (weft__here.task && has_lasted(&current_slice()->slice_began, SLICE))
        weft_yield();
    return weft_cancelled() ? -ECANCELED : 0;
}
