/* Every scheduler in the process, for reports of hangs and for debuggers. */
#ifndef WEFT__REGISTRY_H
#define WEFT__REGISTRY_H

#include "scheduler_internal.h"

extern weft__mutex weft__registry_lock;
extern weft__list weft__schedulers;

#define WEFT__FOR_EACH_SCHEDULER(each)                                                    \
    for (weft_scheduler *each = weft__scheduler_at(weft__schedulers.first); each != NULL; \
         each = weft__scheduler_at(each->link.next))

static inline weft_scheduler *weft__scheduler_at(weft__link *link)
{
    return link ? WEFT__CONTAINER(link, weft_scheduler, link) : NULL;
}

#endif
