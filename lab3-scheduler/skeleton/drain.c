/* Knowing when all the work is done. The fields under the scheduler's lock, in
 * given/scheduler_internal.h, are there for this file. */
#include <errno.h>

#include "todo.h"
#include "worker.h"

/* A worker's whole loop, until it is dismissed: run what is ready, tidy, try to steal if there are
 * other workers, sleep, dispatch. A worker that is dismissed as it drains must not sleep. */
void weft__work(weft__worker *worker)
{
    WEFT_TODO("3.3", worker);
}

/* The caller works until the scheduler has drained. The scheduler stays usable. */
int weft_scheduler_run(weft_scheduler *scheduler)
{
    WEFT_TODO("3.3", scheduler);
}

/* Drains the scheduler, in either caller mode, and ends with `return
 * weft__join_workers(scheduler)`. The workers may all have drained already, and the scheduler may
 * have stopped already. */
int weft_scheduler_stop(weft_scheduler *scheduler)
{
    WEFT_TODO("3.3", scheduler);
}
