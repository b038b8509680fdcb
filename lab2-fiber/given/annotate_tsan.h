/* ThreadSanitizer's part of annotate.h. */
#ifndef WEFT__ANNOTATE_TSAN_H
#define WEFT__ANNOTATE_TSAN_H

#include <sanitizer/tsan_interface.h>

typedef struct weft__sanitizer {
    void *fiber;
} weft__sanitizer;

static inline void weft__sanitizer_stop(weft__sanitizer *fiber)
{
    if (fiber->fiber)
        __tsan_destroy_fiber(fiber->fiber);
    fiber->fiber = NULL;
}

static inline void weft__sanitizer_start(weft__sanitizer *fiber, const weft__stack *stack)
{
    (void)stack;
    weft__sanitizer_stop(fiber);
    fiber->fiber = __tsan_create_fiber(0);
}

/* Always inlined: a return from here would be counted on the other fiber's call stack. */
__attribute__((always_inline)) static inline void
weft__sanitizer_leave(weft__sanitizer *from, weft__sanitizer *to, bool for_good)
{
    (void)for_good;
    from->fiber = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->fiber, 0);
}

#define weft__sanitizer_arrive(fiber, from) ((void)0)

#endif
