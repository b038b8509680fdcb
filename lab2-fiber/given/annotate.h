/* Tells Valgrind and the sanitizers about fiber stacks, which they would otherwise take for wild
 * jumps of the stack pointer. In a normal build the calls round a switch are empty. */
#ifndef WEFT__ANNOTATE_H
#define WEFT__ANNOTATE_H

#include "stack.h"

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define WEFT__ASAN 1
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define WEFT__TSAN 1
#endif

bool weft__under_valgrind(void);

void weft__annotate_unused(void *start, size_t size);
void weft__annotate_readable(void *start, size_t size);

/* Between these two a stack counts as an allocated block, so losing it is a leak. */
void weft__annotate_stack_alloc(weft__stack *stack);
void weft__annotate_stack_free(weft__stack *stack);

/* Forgets the frames that were on the stack. */
void weft__annotate_stack_wipe(const weft__stack *stack);

#if defined(WEFT__ASAN)
#include "annotate_asan.h"
#elif defined(WEFT__TSAN)
#include "annotate_tsan.h"
#else
typedef struct weft__sanitizer {
} weft__sanitizer;
#define weft__sanitizer_start(fiber, stack) ((void)0)
#define weft__sanitizer_stop(fiber) ((void)0)
#define weft__sanitizer_leave(from, to, for_good) ((void)0)
#define weft__sanitizer_arrive(fiber, from) ((void)0)
#endif

#endif
