/* The linker sends calls from other files here. That lets a test of an early task stand in for a
 * later one, and lets any test act at an exact point in your code. */
#include "scheduler_support.h"

struct wrappers wrappers;

bool __real_weft__tickle(weft__worker *worker);
void __real_weft__sleep(weft__worker *worker, weft_time deadline);
bool __real_weft__runq_has_shared(weft__runq *queue);
bool __real_weft__runq_is_empty(weft__runq *queue);
int __real_weft_sem_post(weft_sem *sem);
int __real_weft__stack_acquire(weft__stack *out, size_t size);

bool __wrap_weft__tickle(weft__worker *worker)
{
    return (wrappers.instead_of_tickle ? wrappers.instead_of_tickle : __real_weft__tickle)(worker);
}

void __wrap_weft__sleep(weft__worker *worker, weft_time deadline)
{
    (wrappers.instead_of_sleep ? wrappers.instead_of_sleep : __real_weft__sleep)(worker, deadline);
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

int __wrap_weft__stack_acquire(weft__stack *out, size_t size)
{
    return wrappers.no_stacks ? -ENOMEM : __real_weft__stack_acquire(out, size);
}
