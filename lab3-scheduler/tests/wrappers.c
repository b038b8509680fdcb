/* The linker sends calls from other files here. That lets a test of an early task stand in for a
 * later one, and lets any test act at an exact point in your code. */
#include "scheduler_support.h"

struct wrappers wrappers;

bool __real_weft__tickle(weft__worker *worker);
void __real_weft__sleep(weft__worker *worker, weft_time deadline);
bool __real_weft__steal(weft__worker *thief);
weft_time __real_weft__tidy(weft__worker *worker);
bool __real_weft__runq_has_shared(weft__runq *queue);
bool __real_weft__runq_is_empty(weft__runq *queue);
int __real_weft_sem_post(weft_sem *sem);
int __real_weft_sem_wait_until(weft_sem *sem, weft_time deadline);
int __real_weft__stack_acquire(weft__stack *out, size_t size);
int __real_weft_thread_create(weft_thread **out, weft_fn fn, void *arg,
                              const weft_thread_options *options);
int __real_weft_scheduler_stop(weft_scheduler *scheduler);

bool __wrap_weft__tickle(weft__worker *worker)
{
    return (wrappers.instead_of_tickle ? wrappers.instead_of_tickle : __real_weft__tickle)(worker);
}

void __wrap_weft__sleep(weft__worker *worker, weft_time deadline)
{
    (wrappers.instead_of_sleep ? wrappers.instead_of_sleep : __real_weft__sleep)(worker, deadline);
}

bool __wrap_weft__steal(weft__worker *thief)
{
    return (wrappers.instead_of_steal ? wrappers.instead_of_steal : __real_weft__steal)(thief);
}

weft_time __wrap_weft__tidy(weft__worker *worker)
{
    return (wrappers.instead_of_tidy ? wrappers.instead_of_tidy : __real_weft__tidy)(worker);
}

static bool after_look(bool answer)
{
    if (wrappers.after_look_at_queue)
        wrappers.after_look_at_queue();
    return answer;
}

bool __wrap_weft__runq_has_shared(weft__runq *queue)
{
    return after_look(__real_weft__runq_has_shared(queue));
}

bool __wrap_weft__runq_is_empty(weft__runq *queue)
{
    return after_look(__real_weft__runq_is_empty(queue));
}

int __wrap_weft_sem_post(weft_sem *sem)
{
    if (wrappers.before_sem_post)
        wrappers.before_sem_post();
    return __real_weft_sem_post(sem);
}

int __wrap_weft_sem_wait_until(weft_sem *sem, weft_time deadline)
{
    if (wrappers.before_timed_wait)
        wrappers.before_timed_wait(deadline);
    return __real_weft_sem_wait_until(sem, deadline);
}

int __wrap_weft__stack_acquire(weft__stack *out, size_t size)
{
    return wrappers.no_stacks ? -ENOMEM : __real_weft__stack_acquire(out, size);
}

int __wrap_weft_thread_create(weft_thread **out, weft_fn fn, void *arg,
                              const weft_thread_options *options)
{
    return wrappers.no_threads ? 0 : __real_weft_thread_create(out, fn, arg, options);
}

int __wrap_weft_scheduler_stop(weft_scheduler *scheduler)
{
    return wrappers.no_stop ? 0 : __real_weft_scheduler_stop(scheduler);
}
