/* Where a worker that is being observed stops to be looked at. */
#include "hooks/wait_table.h"

#include "observe.h"

void weft__lock_registry(weft__worker *worker)
{
    worker->policy->held = true;
    weft__lock(&weft__registry_lock);
    worker->policy->held = false;
}

bool weft__observe_turn(weft__worker *worker)
{
    if (worker->policy->trace)
        weft__trace_turn_ends(worker);
    return worker->policy->observed & (WEFT__WANTED | WEFT__SIGNALLED);
}

void weft__observe_loop(weft__worker *worker)
{
    weft__table_wake_for_handlers(worker);
    if (worker->policy->observed & WEFT__WANTED) {
        weft__lock_registry(worker);
        weft__unlock(&weft__registry_lock);
    }
    if (worker->policy->trace)
        weft__trace_turn_begins(worker);
}

void weft__for_each_task(weft__worker *worker, void (*visit)(weft__task *task, void *arg),
                         void *arg)
{
    for (weft__link *link = worker->tasks.first, *next; link; link = next) {
        next = link->next;
        weft__task *task = WEFT__CONTAINER(link, weft__task, link);
        if (task->fn)
            visit(task, arg);
    }
}
