/* Fibers: functions with a stack of their own, which can stop halfway and go on later.
 *
 * A fiber belongs to the thread that created it, and runs only when that thread switches to it.
 * errno and the floating-point control state belong to the fiber. Thread-local variables and the
 * signal mask belong to the thread: do not change the mask across a switch. */
#ifndef WEFT_FIBER_H
#define WEFT_FIBER_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

#define WEFT_STACK_DEFAULT ((size_t)128 * 1024)
#define WEFT_STACK_MIN ((size_t)16 * 1024)
#define WEFT_STACK_MAX ((size_t)1024 * 1024 * 1024)

typedef struct weft_fiber weft_fiber;

typedef enum weft_fiber_state {
    WEFT_FIBER_READY,   /* new or suspended: it can be resumed */
    WEFT_FIBER_RUNNING, /* executing, or waiting inside weft_fiber_resume for another fiber */
    WEFT_FIBER_TERM,    /* its function has returned */
} weft_fiber_state;

/* All zero gives the defaults. */
typedef struct weft_fiber_options {
    /* Copied; NULL gives "fiber". The message for a stack overflow shows it. */
    const char *name;
    /* 0 gives WEFT_STACK_DEFAULT. Raised to WEFT_STACK_MIN and to whole pages. Only the pages that
     * the fiber touches use memory. */
    size_t stack_size;
} weft_fiber_options;

/* Makes a READY fiber that will run fn(arg), starting with errno 0 and the caller's floating-point
 * control state. The caller owns *out. `options` may be NULL.
 * -EINVAL if `out` or `fn` is NULL or the stack is larger than WEFT_STACK_MAX; -ENOMEM if there is
 * no room for the fiber, its stack or the stack's guard. *out is then untouched. */
int weft_fiber_create(weft_fiber **out, weft_fn fn, void *arg, const weft_fiber_options *options);

/* Frees a READY or finished fiber, from any thread. A suspended one is dropped where it stands, and
 * what it had allocated is lost. NULL is allowed. Destroying a RUNNING fiber aborts the program
 * with a message that names it. */
void weft_fiber_destroy(weft_fiber *fiber);

/* Runs a READY fiber until it yields or ends, then returns 0. Fibers may resume other fibers.
 * -EINVAL for NULL, -EPERM if it belongs to another thread (whatever its state), -EBUSY if it is
 * RUNNING, -ESRCH if it has finished. */
int weft_fiber_resume(weft_fiber *fiber);

/* Makes the calling fiber READY and goes back to the fiber that resumed it. A fiber that nobody
 * resumed has nowhere to go: a thread's main fiber returns at once, and a scheduler's task does
 * what weft_yield does. */
void weft_fiber_yield(void);

/* Makes the calling fiber READY and runs `fiber` in its place: when that one yields or ends, it
 * goes back to the caller's resumer. Returns 0 when the caller next runs.
 * Fails as resume does. Where resume would succeed, it gives -ENOTSUP if nobody resumed the
 * caller. */
int weft_fiber_transfer(weft_fiber *fiber);

/* Makes a finished fiber READY to run fn(arg) from the start, like a new one, with a new id. It
 * keeps its stack and name. -EINVAL if `fiber` or `fn` is NULL, -EPERM if it belongs to another
 * thread (whatever its state), -EBUSY if it has not finished. */
int weft_fiber_reset(weft_fiber *fiber, weft_fn fn, void *arg);

/* The calling thread's main fiber, named "main", which stands for the thread's own stack. It is
 * always RUNNING, lives as long as the thread, and cannot fail to exist. */
weft_fiber *weft_fiber_main(void);

/* The fiber that is executing: the main fiber if no other is. */
weft_fiber *weft_fiber_current(void);

/* How many fibers in the process have been created and not destroyed. Main fibers do not count;
 * those that a scheduler keeps for reuse do. */
size_t weft_fiber_count(void);

/* These three are for the fiber's own thread. An id is not 0 and is never used twice. */
uint64_t weft_fiber_id(const weft_fiber *fiber);
const char *weft_fiber_name(const weft_fiber *fiber);
weft_fiber_state weft_fiber_get_state(const weft_fiber *fiber);

/* The context switch that this program was linked with: "ucontext", "x86_64" or "aarch64". */
const char *weft_fiber_backend(void);

WEFT_END_DECLS

#endif
