/* What this stage does as a worker starts, stops, sleeps and takes turns. */
#include "hooks/wait_table.h"

#include <sched.h>
#include <stdlib.h>

#include "cpu_mask.h"
#include "hooks/thread_owned.h"
#include "hooks/thread_state.h"
#include "observe.h"

/* The caller of weft_run gets its CPUs back afterwards. */
static void pin(weft__worker *worker)
{
    weft__cpu_mask *before = malloc(sizeof *before);
    if (before && sched_getaffinity(0, sizeof *before, before->sets) == 0 &&
        weft_thread_pin(worker->index % weft_cpu_count()) == 0) {
        worker->extension.cpus_before = before;
        return;
    }
    free(before);
    weft__warn("cannot pin worker %u to a CPU", worker->index);
}

static void unpin(weft__worker *worker)
{
    weft__cpu_mask *before = worker->extension.cpus_before;
    if (before)
        sched_setaffinity(0, sizeof *before, before->sets);
    free(before);
    worker->extension.cpus_before = NULL;
}

static bool is_traced(const weft__worker *worker)
{
    return worker->extension.trace != NULL;
}

void weft__on_worker_start(weft__worker *worker)
{
    if (worker->scheduler->options.pin_workers)
        pin(worker);
    weft__trace_start(worker);
    weft__table_add_worker(worker);
    worker->extension.pthread = pthread_self();
    weft__save_callers_state(worker);
}

void weft__on_worker_stop(weft__worker *worker)
{
    if (is_traced(worker))
        weft__trace_stop(worker);
    weft__table_remove_worker(worker);
    weft__free_holds();
    unpin(worker);
    weft__restore_callers_state(worker);
}

weft_time weft__on_sleep(weft__worker *worker)
{
    if (is_traced(worker))
        weft__trace_flush(worker);
    /* A look for events may have used up the handler's wake-up. */
    return worker->extension.observed & WEFT__SIGNALLED ? 0 : weft__note_stall(worker);
}

bool weft__observe_turn(weft__worker *worker)
{
    if (is_traced(worker))
        weft__trace_turn_ends(worker);
    return worker->extension.observed & (WEFT__WANTED | WEFT__SIGNALLED);
}

void weft__observe_loop(weft__worker *worker)
{
    weft__table_wake_for_handlers(worker);
    if (worker->extension.observed & WEFT__WANTED) {
        worker->extension.held = true;
        weft__lock(&weft__registry_lock);
        worker->extension.held = false;
        weft__unlock(&weft__registry_lock);
    }
    if (is_traced(worker))
        weft__trace_turn_begins(worker);
}

int weft_scheduler_stats(const weft_scheduler *scheduler, unsigned worker, weft_worker_stats *out)
{
    if (worker >= scheduler->count)
        return -EINVAL;
    const weft__worker *its = &scheduler->workers[worker];
    out->finished = its->finished;
    out->started = its->started;
    out->live = out->started - out->finished;
    out->turns = its->turns;
    out->steals = its->steals;
    out->sleeps = its->sleeps;
    return 0;
}
