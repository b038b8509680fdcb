/* Tasks that do not take a stack from their worker's pool. All of this is for the scheduling fiber.
 */
#ifndef WEFT__SPECIAL_TASK_H
#define WEFT__SPECIAL_TASK_H

#include "state.h"

/* A task for a WEFT__SPECIAL job, ready to be switched to. NULL if there is no memory. */
weft__task *weft__special_create(weft__worker *worker, const weft__job *job);

/* Gives the shared stack to a task that shares it. False if there is no memory. */
bool weft__special_enter(weft__task *task);

/* Frees a task of any kind. */
void weft__special_destroy(weft__task *task);

#endif
