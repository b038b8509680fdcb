/* AddressSanitizer's part of annotate.h. */
#ifndef WEFT__ANNOTATE_ASAN_H
#define WEFT__ANNOTATE_ASAN_H

#include <sanitizer/asan_interface.h>

typedef struct weft__sanitizer {
    const void *bottom;
    size_t size;
    void *fake_stack;
} weft__sanitizer;

static inline void weft__sanitizer_start(weft__sanitizer *fiber, const weft__stack *stack)
{
    *fiber = (weft__sanitizer){.bottom = stack->bottom, .size = stack->size};
}

#define weft__sanitizer_stop(fiber) ((void)0)

static inline void weft__sanitizer_leave(weft__sanitizer *from, weft__sanitizer *to, bool for_good)
{
    __sanitizer_start_switch_fiber(for_good ? NULL : &from->fake_stack, to->bottom, to->size);
}

/* This is also how the bounds of a thread's own stack become known. */
static inline void weft__sanitizer_arrive(weft__sanitizer *fiber, weft__sanitizer *from)
{
    __sanitizer_finish_switch_fiber(fiber->fake_stack, &from->bottom, &from->size);
}

#endif
