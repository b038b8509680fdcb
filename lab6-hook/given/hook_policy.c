/* The plain policy. hook_policy.h says what each function is for. */
#include "hooks.h"

#include <limits.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

/* "Writable" promises room for PIPE_BUF bytes, and no more. */
static ssize_t move_what_fits(weft__call *call)
{
    return weft__move_blocking(call, call->event == WEFT_WRITE ? PIPE_BUF : SIZE_MAX);
}

ssize_t weft__attempt(weft__call *call)
{
    ssize_t result = call->attempt(call);
    if (!weft__refused_nowait(call, result))
        return result;
    return weft__attempt_blocking(call, move_what_fits, weft__is_ready(call));
}

/* If somebody else is quicker between the poll and the call, the worker waits. */
ssize_t weft__attempt_blocking(weft__call *call, ssize_t (*blocking)(weft__call *call), bool ready)
{
    return ready ? blocking(call) : -EAGAIN;
}

int weft__call_wait(weft__call *call)
{
    call->waits++;
    return weft__call_park(call);
}

int weft__poll_until(struct pollfd *fds, nfds_t count, weft_time deadline)
{
    int ready = (int)weft__result(WEFT__LIBC(poll)(fds, count, 0));
    if (ready != 0 || deadline == 0)
        return ready;
    weft__watch_set set = {0};
    int error = weft__watch_open(&set, fds, count, -1);
    while (!error && ready == 0) {
        error = weft__watch_wait(&set, "poll", deadline);
        ready = (int)weft__result(WEFT__LIBC(poll)(fds, count, 0));
        ready += ready < 0 ? 0 : weft__watch_mark_closed(&set, fds);
    }
    free(set.watches);
    return error && error != -ETIMEDOUT ? error : ready;
}

int weft__wait_for_record_lock(int fd, int command, void *range)
{
    return WEFT__LIBC(fcntl)(fd, command, range);
}

// clang-format off
int weft__sleep_interruptibly(weft_time deadline) { return weft_sleep_until(deadline); }
void weft__forget(int fd) { weft_io_forget(fd); }
bool weft__in_signal_handler(void) { return false; }
bool weft__on_call_begin(weft__call *call) { return false; }
ssize_t weft__on_call_end(weft__call *call, ssize_t result) { return result; }
void weft__on_run(void) {}
void weft__after_run(void) {}
void weft__on_hint(weft__hint hint) {}
// clang-format on
// NOLINTEND(misc-unused-parameters)
