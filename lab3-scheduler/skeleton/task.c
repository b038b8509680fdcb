/* The dispatcher: a job becomes a task, and each task that stops chooses the next. given/policy.h
 * has what to ask the policy, and lab 2's given/fiber_internal.h has the switch. */
#include <errno.h>
#include <stdlib.h>

#include "todo.h"
#include "worker.h"

/* For any thread. Pushes the job on the queue that the policy names: locally if this is the
 * worker's own thread and the job is not stealable. It wakes nobody. */
void weft__enqueue(weft__worker *worker, weft__job *job)
{
    WEFT_TODO("3.3", worker, job);
}

/* The policy calls this when it needs a new task. Gives it a fiber named WEFT__TASK_NAME that will
 * run weft__task_main(task), and sets `top` and `waiter.worker`; the rest is set up already. The
 * fiber is RUNNING for good, so that lab 2 refuses to resume or destroy it. -ENOMEM. */
int weft__task_init(weft__task *task, weft__worker *worker, size_t stack_size)
{
    WEFT_TODO("3.3", task, worker, stack_size);
}

/* What every task's fiber runs, and never returns from. Each time round it runs one function, from
 * a clean start to a tidy end, and then suspends until it is given another. */
void weft__task_main(void *arg)
{
    WEFT_TODO("3.3", arg);
}

/* Ends the calling task's turn, and switches straight to the next task, or else to the scheduling
 * fiber. Returns 0 when this task is chosen again, which may be at once. It does not queue the
 * task: its job may be in the queue already, or may arrive at any moment. */
int weft__suspend(weft__task *task)
{
    WEFT_TODO("3.3", task);
}

/* For the scheduling fiber. Runs jobs until there are none, and calls weft__poll_if_due before each
 * pop, or a busy worker would miss events. */
void weft__run_ready(weft__worker *worker)
{
    WEFT_TODO("3.3", worker);
}

/* Goes to the back of the queue. Returns at once outside a task, and while the task's waiter is
 * `prepared`: a waker may then queue the task's one job at any moment. */
void weft_yield(void)
{
    WEFT_TODO("3.3");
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
