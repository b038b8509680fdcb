/* A signal handler and the child of a vfork both run on a borrowed thread, in the middle of
 * whatever it was doing. A hook on such a detour must not switch fibers or take a lock. */
#ifndef WEFT__DETOUR_H
#define WEFT__DETOUR_H

#include <stdbool.h>
#include <stdint.h>

#include "util.h"

/* 0, or WEFT__VFORK_CHILD, or the address of the frame that called the running signal handler. */
extern WEFT__THREAD_LOCAL volatile uintptr_t weft__detour;

#define WEFT__VFORK_CHILD UINTPTR_MAX

/* Clears the mark if the caller's frame shows that the handler has been left without returning. */
bool weft__still_on_detour(void);

static inline bool weft__on_detour(void)
{
    return WEFT__UNLIKELY(weft__detour) && weft__still_on_detour();
}

/* Such a child shares the table with its parent, but not the descriptors. */
static inline bool weft__in_vfork_child(void)
{
    return weft__detour == WEFT__VFORK_CHILD;
}

#endif
