/* What the rest of the library tells thread_owned.c. */
#ifndef WEFT__THREAD_OWNED_H
#define WEFT__THREAD_OWNED_H

#include "runtime/state.h"

/* On the task's worker, when it ends or is abandoned: the next to lock a robust mutex that it holds
 * gets EOWNERDEAD. */
void weft__drop_holds(weft__task *task);

/* On a worker that stops. */
void weft__free_holds(void);

#endif
