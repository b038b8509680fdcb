/* Some of what libc and C++ keep for each thread has to be each task's own. A switch swaps none of
 * it. Instead, a hook records when the running task changes a part. That task then gives way by a
 * slower path, which puts the part back as the other tasks expect it, until the task runs again. */
#ifndef WEFT__THREAD_STATE_H
#define WEFT__THREAD_STATE_H

#include "runtime/signal_mask.h"

/* The bits of weft__changed_state. */
enum {
    WEFT__EXCEPTIONS = 1 << 0,
    WEFT__LOCALE = 1 << 1,
    WEFT__H_ERRNO = 1 << 2,
    WEFT__DLERROR = 1 << 3,
    WEFT__SIGNAL_MASK = 1 << 4,
};

/* It does nothing outside a task, and is safe in a signal handler. */
void weft__record_change(unsigned parts);

/* For a task whose function has returned: leaves the thread fit for the next one. */
void weft__thread_state_end(void);

/* Round a worker's work. weft_run may be called in a catch block, which is none of its tasks'. */
void weft__save_callers_state(weft__worker *worker);
void weft__restore_callers_state(weft__worker *worker);

/* ---- exceptions.c ---- */

/* The Itanium C++ ABI's __cxa_eh_globals. */
typedef struct weft__eh_globals {
    void *caught;      /* the exceptions whose handlers are running, innermost first */
    unsigned uncaught; /* how many are on their way to a handler */
} weft__eh_globals;

/* A process has several C++ runtimes if its libraries were linked with their own. */
typedef struct weft__exceptions {
    size_t count;
    struct {
        weft__eh_globals *place, value;
    } runtimes[4];
} weft__exceptions;

/* Whether anything has ever been thrown on this thread. */
extern WEFT__THREAD_LOCAL bool weft__has_unwound;

/* Moves the thread's exceptions to *out, and back. */
void weft__exceptions_save(weft__exceptions *out);
void weft__exceptions_restore(const weft__exceptions *saved);

/* ---- masks.c ---- */

/* How the running task has changed the thread's real mask. */
typedef struct weft__mask_change {
    weft__signal_set added, removed;
    weft__signal_set raised;       /* sent to itself while it blocked them */
    weft__signal_set also_blocked; /* see signal_mask.h */
} weft__mask_change;

void weft__mask_save(weft__mask_change *out);
void weft__mask_restore(const weft__mask_change *saved);
void weft__mask_end(void);

/* ---- dlerror.c ---- */

/* Both are on the heap, or NULL. */
typedef struct weft__dlerror {
    char *pending;  /* for the next dlerror to return */
    char *returned; /* by the last one */
} weft__dlerror;

void weft__dlerror_save(weft__dlerror *out);
void weft__dlerror_restore(const weft__dlerror *saved);
void weft__dlerror_end(void);

#endif
