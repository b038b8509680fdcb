#include "annotate.h"

/* Valgrind's requests are a few harmless instructions, and the library builds without them. */
#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define VALGRIND_MAKE_MEM_NOACCESS(start, size) ((void)(start), (void)(size))
#define VALGRIND_MAKE_MEM_DEFINED(start, size) ((void)(start), (void)(size))
#define VALGRIND_MAKE_MEM_UNDEFINED(start, size) ((void)(start), (void)(size))
#define VALGRIND_MALLOCLIKE_BLOCK(start, size, red_zone, zeroed) ((void)0)
#define VALGRIND_FREELIKE_BLOCK(start, red_zone) ((void)0)
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_STACK_REGISTER(bottom, top) 0
#define VALGRIND_STACK_DEREGISTER(id) ((void)0)
#endif

#ifndef WEFT__ASAN
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

bool weft__under_valgrind(void)
{
    return RUNNING_ON_VALGRIND;
}

void weft__annotate_unused(void *start, size_t size)
{
    (void)VALGRIND_MAKE_MEM_NOACCESS(start, size);
}

void weft__annotate_readable(void *start, size_t size)
{
    (void)VALGRIND_MAKE_MEM_DEFINED(start, size);
    ASAN_UNPOISON_MEMORY_REGION(start, size);
}

__attribute__((noinline)) void weft__annotate_stack_alloc(weft__stack *stack)
{
    VALGRIND_MALLOCLIKE_BLOCK(stack->bottom, stack->size, 0, 0);
    stack->valgrind_id = VALGRIND_STACK_REGISTER(stack->bottom, stack->bottom + stack->size - 1);
}

void weft__annotate_stack_free(weft__stack *stack)
{
    weft__annotate_stack_wipe(stack);
    VALGRIND_STACK_DEREGISTER(stack->valgrind_id);
    VALGRIND_FREELIKE_BLOCK(stack->bottom, 0);
}

void weft__annotate_stack_wipe(const weft__stack *stack)
{
    (void)VALGRIND_MAKE_MEM_UNDEFINED(stack->bottom, stack->size);
    ASAN_UNPOISON_MEMORY_REGION(stack->bottom, stack->size);
}
