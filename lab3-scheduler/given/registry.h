/* Every scheduler in the process, for dumps and debuggers. */
#ifndef WEFT__REGISTRY_H
#define WEFT__REGISTRY_H

#include "scheduler_internal.h"

/* The lock also guards each worker's `thread_state`. */
extern weft__mutex weft__registry_lock;
extern weft__list weft__schedulers;

#define WEFT__FOR_EACH_SCHEDULER(each)                                                    \
    for (weft_scheduler *each = weft__scheduler_at(weft__schedulers.first); each != NULL; \
         each = weft__scheduler_at(each->link.next))

static inline weft_scheduler *weft__scheduler_at(weft__link *link)
{
    return link ? WEFT__CONTAINER(link, weft_scheduler, link) : NULL;
}

/* Calls visit for each task of the worker that has started and not ended. The worker must be the
 * caller, or must stand still meanwhile. `visit` may free the task. */
void weft__for_each_task(weft__worker *worker, void (*visit)(weft__task *task, void *arg),
                         void *arg);

#endif
