#include "line.h"

#include <stdlib.h>

/* Only one worker touches it. */
typedef struct weft__line {
    weft__mutex lock; /* weft__wait_in wants one */
    weft__waitlist followers;
    size_t members;
} line;

static line **place_of(const weft__call *call)
{
    return &call->driver->registrations[call->ref.fd].lines[weft__side_index(call->event)];
}

static void drop_member(line *line)
{
    if (--line->members == 0)
        free(line);
}

int weft__line_wait(weft__call *call)
{
    /* Without memory for a line, the call waits like any other. */
    if (weft__fd_ref_is_stale(&call->ref) || !weft__registration_of(call->driver, &call->ref))
        return WEFT__FIRST_IN_LINE;
    line *line = *place_of(call);
    if (!line) {
        call->line = *place_of(call) = calloc(1, sizeof *line);
        if (call->line)
            call->line->members = 1;
        return WEFT__FIRST_IN_LINE;
    }
    line->members++;
    call->waits++;
    weft__lock(&line->lock);
    int result = weft__wait_in(&line->followers, &line->lock, NULL, call->name, call->deadline);
    int outcome = weft__io_outcome(&call->ref, result);
    if (result != 0) {
        drop_member(line);
        return outcome;
    }
    call->line = line;
    if (outcome)
        weft__line_leave(call, outcome);
    return outcome;
}

void weft__line_leave(weft__call *call, int error)
{
    line *line = call->line;
    call->line = NULL;
    const weft__waiter *self = weft__waiter_self();
    bool task_cancelled = weft__waiter_is_cancelled(self) && !self->shielded;
    /* weft_io_cancel and close are meant for all. */
    if (error == -EBADF || (error == -ECANCELED && !task_cancelled))
        weft__waitlist_wake_all(&line->followers, error);
    weft__wait_node *next = weft__waitlist_claim(&line->followers);
    if (next)
        weft__deliver(next->token.waiter, 0);
    else if (*place_of(call) == line)
        *place_of(call) = NULL; /* those who are left are on their way out, and will lead nobody */
    drop_member(line);
}
