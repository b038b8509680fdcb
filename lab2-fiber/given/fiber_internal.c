#include <errno.h>
#include <stdatomic.h>

#include "fiber_internal.h"
#include "overflow.h"

WEFT__THREAD_LOCAL weft__fiber_thread weft__fibers;

uint64_t weft__fiber_id_block(void)
{
    static _Atomic uint64_t handed_out;
    return atomic_fetch_add(&handed_out, WEFT__ID_BLOCK);
}

void weft__fiber_adopt_thread(weft_fiber *main)
{
    main->started = true;
    weft__fibers.current = main;
    weft__fibers.errno_address = &errno;
}

int weft__fiber_attach_stack(weft_fiber *fiber, size_t size)
{
    int error = weft__overflow_watch();
    if (!error)
        error = weft__stack_acquire(&fiber->stack, size);
    if (error)
        return error;
    fiber->skew = 0;
    fiber->skips_pool = false;
    fiber->sanitizer = (weft__sanitizer){};
    weft__annotate_stack_alloc(&fiber->stack);
    return 0;
}

void weft__fiber_detach_stack(weft_fiber *fiber)
{
    if (weft__fibers.previous == fiber)
        weft__fibers.previous = NULL;
    weft__sanitizer_stop(&fiber->sanitizer);
    weft__annotate_stack_free(&fiber->stack);
    (fiber->skips_pool ? weft__stack_unmap : weft__stack_release)(&fiber->stack);
}

static void enter(void)
{
    weft_fiber *fiber = weft__fibers.current;
    weft__sanitizer_arrive(&fiber->sanitizer, &weft__fibers.previous->sanitizer);
    fiber->started = true;
    weft__fiber_run(fiber);
}

void weft__fiber_rewind(weft_fiber *fiber)
{
    fiber->saved_errno = 0;
    fiber->started = false;
    weft__annotate_stack_wipe(&fiber->stack);
    weft__sanitizer_start(&fiber->sanitizer, &fiber->stack);
    weft__context_make(&fiber->context, fiber->stack.bottom, fiber->stack.size - fiber->skew,
                       enter);
}

uint64_t weft_fiber_id(const weft_fiber *fiber)
{
    return fiber->id;
}

const char *weft_fiber_name(const weft_fiber *fiber)
{
    return fiber->name;
}

weft_fiber_state weft_fiber_get_state(const weft_fiber *fiber)
{
    return fiber->state;
}

const char *weft_fiber_backend(void)
{
    return weft__context_backend;
}
