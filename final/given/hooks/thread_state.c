/* Giving way with changed thread state, and the two simplest parts: the locale and h_errno. */
#include "libc.h"

#include <locale.h>
#include <netdb.h>
#include <stdlib.h>

#include "runtime/state.h"
#include "thread_state.h"

typedef struct weft__saved_state {
    unsigned parts;
    int h_error;
    locale_t locale;
    weft__exceptions exceptions;
    weft__mask_change mask;
    weft__dlerror dlerror;
} saved_state;

/* While the running task has a locale of its own. */
static WEFT__THREAD_LOCAL locale_t workers_locale;

void weft__record_change(unsigned parts)
{
    if (!weft__here.task)
        return;
    weft__changed_state |= parts;
    weft__state_of(weft__here.task)->used = true;
    /* Makes this turn end the slow way, so the quick one needs no test. */
    atomic_store_explicit(&weft__here.worker->policy->look_at_turn, 0, memory_order_relaxed);
}

WEFT__HOOK locale_t uselocale(locale_t locale)
{
    locale_t before = WEFT__LIBC(uselocale)(locale);
    if (!locale || !weft__here.task)
        return before;
    if (!(weft__changed_state & WEFT__LOCALE))
        workers_locale = before;
    if (locale == workers_locale)
        weft__changed_state &= ~(unsigned)WEFT__LOCALE;
    else
        weft__record_change(WEFT__LOCALE);
    return before;
}

/* What libstdc++ calls. */
WEFT__HOOK locale_t __uselocale(locale_t locale)
{
    return uselocale(locale);
}

/* h_errno is a macro that calls this. */
WEFT__HOOK int *__h_errno_location(void)
{
    weft__record_change(WEFT__H_ERRNO);
    return WEFT__LIBC(__h_errno_location)();
}

static void save(saved_state *out)
{
    out->parts = weft__changed_state;
    if (out->parts & WEFT__EXCEPTIONS) {
        weft__exceptions_save(&out->exceptions);
        if (out->exceptions.count == 0)
            out->parts &= ~(unsigned)WEFT__EXCEPTIONS;
    }
    if (out->parts & WEFT__DLERROR) {
        weft__dlerror_save(&out->dlerror);
        if (!out->dlerror.pending && !out->dlerror.returned)
            out->parts &= ~(unsigned)WEFT__DLERROR;
    }
    if (out->parts & WEFT__H_ERRNO) {
        out->h_error = h_errno;
        h_errno = 0;
    }
    if (out->parts & WEFT__LOCALE)
        out->locale = uselocale(workers_locale);
    if (out->parts & WEFT__SIGNAL_MASK)
        weft__mask_save(&out->mask);
    weft__changed_state = 0;
}

static void restore(const saved_state *saved)
{
    if (saved->parts & WEFT__EXCEPTIONS)
        weft__exceptions_restore(&saved->exceptions);
    if (saved->parts & WEFT__DLERROR)
        weft__dlerror_restore(&saved->dlerror);
    if (saved->parts & WEFT__H_ERRNO)
        h_errno = saved->h_error;
    if (saved->parts & WEFT__LOCALE)
        uselocale(saved->locale);
    if (saved->parts & WEFT__SIGNAL_MASK)
        weft__mask_restore(&saved->mask);
    if (saved->parts)
        weft__record_change(saved->parts);
}

/* Only this task touches the copy, so it may be on a shared stack. */
void weft__suspend_with_state(weft__task *task)
{
    saved_state saved;
    int error_number = errno;
    /* It is half-way through giving way, so no hook that saving reaches may park it. */
    weft__here.task = NULL;
    save(&saved);
    errno = error_number;
    weft__here.task = task;
    weft__suspend(task);
    restore(&saved);
}

void weft__thread_state_end(void)
{
    unsigned parts = weft__changed_state;
    if (parts & WEFT__DLERROR)
        weft__dlerror_end();
    if (parts & WEFT__H_ERRNO)
        h_errno = 0;
    if (parts & WEFT__LOCALE)
        uselocale(workers_locale);
    if (parts & WEFT__SIGNAL_MASK)
        weft__mask_end();
    weft__changed_state = 0;
}

void weft__save_callers_state(weft__worker *worker)
{
    saved_state *saved = weft__has_unwound ? malloc(sizeof *saved) : NULL;
    if (saved)
        weft__exceptions_save(&saved->exceptions);
    worker->policy->callers_state = saved;
}

void weft__restore_callers_state(weft__worker *worker)
{
    saved_state *saved = worker->policy->callers_state;
    if (saved)
        weft__exceptions_restore(&saved->exceptions);
    free(saved);
}
