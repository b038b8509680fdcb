/* What a worker does while there is work. The steps are in given/worker.h and given/task.h. */
#include <errno.h>

#include "task.h"

/* Runs jobs until the queue is empty. Between them it polls, or a busy worker would miss events. */
void weft__run_ready(weft__worker *worker)
{
    for (;;) {
        weft__poll_if_due(worker);
        weft__job *job = weft__dequeue(worker);
        if (!job)
            return;
        weft__run(worker, job);
    }
}

/* Goes to the back of the queue. Returns at once outside a task, and while the task's waiter is
 * `prepared`: a waker may then queue the task's one job at any moment. */
void weft_yield(void)
{
    weft__task *task = weft__here.task;
    if (!task || task->waiter.prepared)
        return;
    weft__enqueue(weft__here.worker, &task->job);
    weft__suspend(task);
}

int weft_scheduler_run_ready(weft_scheduler *scheduler)
{
    int error = weft__check_caller(scheduler);
    if (error)
        return error;
    if (scheduler->stopped)
        return -ESHUTDOWN;
    weft__work_as_caller(scheduler, weft__run_ready);
    return 0;
}
