/* A worker's loop, and knowing when all the work is done. The fields under the scheduler's lock, in
 * given/scheduler_internal.h, are there for this file. */
#include <errno.h>

#include "todo.h"
#include "worker.h"

/* A worker's whole loop, until it should exit: run what is ready, try to steal, sleep, handle the
 * driver's events. The last worker to drain may find that it should exit, and then skips the sleep.
 */
void weft__work(weft__worker *worker)
{
    WEFT_TODO("3.5", worker);
}

/* The caller works until the scheduler has drained. The scheduler stays usable. */
int weft_scheduler_run(weft_scheduler *scheduler)
{
    WEFT_TODO("3.5", scheduler);
}

/* Drains the scheduler, with or without use_caller, joins the workers and returns `failure`. The
 * workers may all have drained already, and the scheduler may have stopped already. */
int weft_scheduler_stop(weft_scheduler *scheduler)
{
    WEFT_TODO("3.5", scheduler);
}
