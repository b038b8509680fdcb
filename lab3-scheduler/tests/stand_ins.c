/* The linker sends other files' calls of NAME to __wrap_NAME, and __real_NAME is the original. */
#include <errno.h>

#include "stand_ins.h"

struct stand_ins stand_ins;

void __real_weft__work(weft__worker *worker);
void __real_weft__sleep(weft__worker *worker, weft_time deadline);
bool __real_weft__tickle(weft__worker *worker);
bool __real_weft__steal(weft__worker *thief);
weft_time __real_weft__tidy(weft__worker *worker);
int __real_weft__stack_acquire(weft__stack *out, size_t size);
int __real_weft_thread_create(weft_thread **out, weft_fn fn, void *arg,
                              const weft_thread_options *options);
int __real_weft_scheduler_stop(weft_scheduler *scheduler);

void __wrap_weft__work(weft__worker *worker)
{
    (stand_ins.work ? stand_ins.work : __real_weft__work)(worker);
}

void __wrap_weft__sleep(weft__worker *worker, weft_time deadline)
{
    (stand_ins.sleep ? stand_ins.sleep : __real_weft__sleep)(worker, deadline);
}

bool __wrap_weft__tickle(weft__worker *worker)
{
    return (stand_ins.tickle ? stand_ins.tickle : __real_weft__tickle)(worker);
}

bool __wrap_weft__steal(weft__worker *thief)
{
    return (stand_ins.steal ? stand_ins.steal : __real_weft__steal)(thief);
}

weft_time __wrap_weft__tidy(weft__worker *worker)
{
    return (stand_ins.tidy ? stand_ins.tidy : __real_weft__tidy)(worker);
}

int __wrap_weft__stack_acquire(weft__stack *out, size_t size)
{
    return stand_ins.no_stacks ? -ENOMEM : __real_weft__stack_acquire(out, size);
}

int __wrap_weft_thread_create(weft_thread **out, weft_fn fn, void *arg,
                              const weft_thread_options *options)
{
    return stand_ins.no_threads ? 0 : __real_weft_thread_create(out, fn, arg, options);
}

int __wrap_weft_scheduler_stop(weft_scheduler *scheduler)
{
    return stand_ins.no_stop ? 0 : __real_weft_scheduler_stop(scheduler);
}
