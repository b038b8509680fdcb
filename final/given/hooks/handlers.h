/* A signal handler runs on a borrowed thread, in the middle of whatever it was doing. A hook that
 * it calls must not switch fibers or take a lock. */
#ifndef WEFT__HANDLERS_H
#define WEFT__HANDLERS_H

#include <stdbool.h>
#include <stdint.h>

#include "util.h"

/* 0, or the address of the frame that called the running signal handler. */
extern WEFT__THREAD_LOCAL volatile uintptr_t weft__handler_frame;

/* Clears the mark if the caller's frame shows that the handler has been left without returning. */
bool weft__still_in_handler(void);

/* Whether the program handles the signal. Weft installs its own handlers past the hook. */
bool weft__has_programs_handler(int number);

#endif
