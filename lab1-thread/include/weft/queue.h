/* A bounded first-in, first-out queue of pointers, for any number of kernel threads. The work of a
 * push or a pop does not grow with the number of items. */
#ifndef WEFT_QUEUE_H
#define WEFT_QUEUE_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

typedef struct weft_queue weft_queue;

/* Makes a queue that holds up to `capacity` items. The caller owns *out.
 * -EINVAL if capacity is 0, -ENOMEM (also for a capacity too large to allocate), or the error of
 * making a mutex or a condition variable. *out is then untouched. */
int weft_queue_create(weft_queue **out, size_t capacity);

/* Every other call on the queue must have returned. Items still in it are not freed. NULL is
 * allowed. */
void weft_queue_destroy(weft_queue *queue);

/* Appends `item`, which may be NULL, sleeping while the queue is full. -EPIPE once it is closed. */
int weft_queue_push(weft_queue *queue, void *item);

/* As push, but gives -EAGAIN instead of sleeping. */
int weft_queue_try_push(weft_queue *queue, void *item);

/* Removes the oldest item, sleeping while the queue is empty. -EPIPE once it is closed and empty.
 * *item is untouched after any failure. */
int weft_queue_pop(weft_queue *queue, void **item);

/* As pop, but gives -EAGAIN instead of sleeping. */
int weft_queue_try_pop(weft_queue *queue, void **item);

/* Ends every sleeping push and pop. What was already pushed can still be popped. Closing twice does
 * nothing. */
void weft_queue_close(weft_queue *queue);

WEFT_END_DECLS

#endif
