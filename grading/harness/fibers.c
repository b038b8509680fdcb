// The tasks of a test that has been stopped. Unlike the rest of the harness, this file is compiled
// as the library is, because a sanitizer changes the layout of the structs that it reads.
#include "internal.h"

#if __has_include("registry.h")
#include "registry.h"

// Labs 1 and 2 are linked without a scheduler.
#pragma weak weft__schedulers
#pragma weak weft__for_each_task

static void record_task(weft__task *task, void *running)
{
    if (task == running) // its thread's backtrace shows it
        return;
    const char *reason = task->waiter.reason;
    struct stack *stack = harness_new_stack(reason && task->waiter.ticket ? "parked" : "ready",
                                            task->fiber.name, reason ? reason : "");
    if (stack && weft__context_unwind && task->top && !task->job.special)
        weft__context_unwind(&task->top->context, stack->frames, MAX_FRAMES, harness_backtrace);
}

void harness_record_fibers(void)
{
    // ThreadSanitizer does not know that the workers stand still.
    if (!weft__for_each_task || under_tsan())
        return;
    WEFT__FOR_EACH_SCHEDULER (scheduler) {
        for (unsigned i = 0; i < scheduler->count; i++) {
            weft__worker *worker = &scheduler->workers[i];
            weft__task *running = worker->thread_state ? worker->thread_state->task : NULL;
            weft__for_each_task(worker, record_task, running);
        }
    }
}

#else

void harness_record_fibers(void)
{
}

#endif
