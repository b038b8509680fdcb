/* An event wakes everybody who waits for a descriptor, and if there are a thousand, most wake for
 * nothing. So a worker's hooked calls stand in line: only the first waits for the descriptor, and
 * when it is done the next has a try. */
#ifndef WEFT__LINE_H
#define WEFT__LINE_H

#include "call.h"

#define WEFT__FIRST_IN_LINE 1

/* Whether a call that is about to wait should join a line. The look needs no lock: a wrong answer
 * only costs time. */
__attribute__((no_sanitize("thread"))) static inline bool
weft__line_is_worth_it(const weft__call *call)
{
    const weft__fd_side *side = &call->ref.entry->sides[weft__side_index(call->event)];
    return *(weft__link *const volatile *)&side->tasks.nodes.first && !call->line &&
           !call->is_choosy && !call->no_event;
}

/* Joins the line. Gives WEFT__FIRST_IN_LINE if the call is to wait for the descriptor itself, and
 * otherwise what weft__call_wait would. */
WEFT__NOINLINE int weft__line_wait(weft__call *call);

/* For the first in line, once it has stopped waiting. `error` is 0, or what ended its wait. */
WEFT__NOINLINE void weft__line_leave(weft__call *call, int error);

#endif
