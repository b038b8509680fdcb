/* The steps of the retry path, and the two things that make it fast: remembering how long a socket
 * may wait, and leaving out a read that is sure to fail. */
#include "line.h"

#include <netinet/in.h>

/* Naps double from the first to the longest. */
#define FIRST_NAP (250 * WEFT_MICROSECOND)
/* How long a write to a socket that is not TCP waits before it looks again. */
#define WRITE_RECHECK (100 * WEFT_MILLISECOND)
enum {
    NAP_DOUBLINGS = 6
};

static weft_time remembered_limit(const weft__call *call, unsigned flags)
{
    unsigned side = weft__side_index(call->event);
    weft__fd_notes *notes = &call->ref.entry->notes;
    if (flags & (WEFT__LIMIT_KNOWN << side))
        return atomic_load_explicit(&notes->wait_limit[side], memory_order_relaxed);
    weft__lock(&notes->lock);
    weft_time limit = weft__ask_wait_limit(call->ref.fd, call->event);
    notes->wait_limit[side] = limit;
    notes->flags |= WEFT__LIMIT_KNOWN << side;
    weft__unlock(&notes->lock);
    return limit;
}

WEFT__NOINLINE weft_time weft__wait_limit(const weft__call *call)
{
    unsigned flags = weft__flags_of(call->ref.entry);
    if (flags & (WEFT__LIMIT_NEGATIVE << weft__side_index(call->event)))
        return 0;
    if (weft__is_own_tcp(flags))
        return remembered_limit(call, flags);
    return weft__ask_wait_limit(call->ref.fd, call->event);
}

/* ---- The time slice. Ordinary code counts on having its thread, and its __thread variables, to
 * itself in a call that cannot wait. ---- */

bool weft__give_way_in(weft__call *call, int flags)
{
    unsigned kind = call->event ? weft__classify(&call->ref) : 0;
    errno = call->saved_errno;
    if (!kind || (kind & WEFT__IS_FILE))
        return false;
    bool writes = call->event == WEFT_WRITE;
    if ((flags & MSG_DONTWAIT) || weft__wait_limit(call) == 0) {
        if (!weft__is_busy_waiting() || weft__poll_now(call->ref.fd, writes ? POLLOUT : POLLIN))
            return false;
    } else if (writes) {
        /* Afterwards, when the bytes have left a buffer that another task might use. */
        call->gives_way_at_end = true;
        return false;
    }
    /* The program has looked at its handler's flag already, so a signal now counts for the call. */
    weft__interruptible_begin(weft__wait_limit(call) == WEFT_NEVER);
    weft_yield();
    call->interrupted = weft__interruptible_end();
    return true;
}

/* The worker's `turns` when the program last asked whether there was anything to read. */
static WEFT__THREAD_LOCAL uint64_t asked_in_turn;

static uint64_t current_turn(void)
{
    return atomic_load_explicit(&weft__here.worker->turns, memory_order_relaxed);
}

void weft__note_ready(int count)
{
    asked_in_turn = current_turn();
    if (count > 0)
        weft__spare_calls((unsigned)count);
}

void weft__poll_begins(bool could_wait)
{
    if (!could_wait)
        return;
    weft__spare_calls(0);
    if (weft__slice_is_over())
        weft_yield();
}

int weft__poll_answered(int count)
{
    if (count > 0)
        weft__note_ready(count);
    else if (count == 0 && weft__is_busy_waiting())
        weft_yield();
    return count;
}

/* ---- Attempts. ---- */

/* A read of a TCP socket that comes back short has emptied it, and whatever arrives later makes an
 * event. So until this worker sees one, the next read would fail. The exceptions are things that
 * were already there and that a read stops short of: the end of the stream, an error, urgent data.
 */
static ssize_t attempt_plain_read(weft__call *call)
{
    weft__registration *record = weft__registration_of(call->driver, &call->ref);
    if (!record || (record->seen & (EPOLLRDHUP | EPOLLHUP | EPOLLERR | EPOLLPRI)))
        return call->attempt(call);
    /* The last attempt, after a timeout, is always real. So is one by a task that may have heard of
     * the data before its worker. */
    if (record->emptied && call->waits == 0 && asked_in_turn != current_turn() &&
        weft__wait_limit(call) != 0)
        return -EAGAIN;
    ssize_t result = call->attempt(call);
    record->emptied = result > 0 && (size_t)result < call->size;
    return result;
}

/* The kernel ends a partial transfer on a broken TCP connection with its count, and keeps the error
 * for the next call. One more attempt would use that error up. */
static bool only_an_error_is_left(const weft__call *call, int events)
{
    int fd = call->ref.fd;
    if ((events & ~POLLPRI) != (POLLERR | POLLHUP) ||
        weft__socket_option(fd, SO_PROTOCOL) != IPPROTO_TCP)
        return false;
    int unread = 0;
    if (call->event == WEFT_READ)
        WEFT__SYSCALL(SYS_ioctl, fd, FIONREAD, &unread);
    return unread == 0;
}

/* The kernel also ends a read that has anything where urgent data begins. */
static bool ends_early(const weft__call *call)
{
    int events = weft__poll_now(call->ref.fd, call->event == WEFT_READ ? POLLPRI : 0), at_mark = 0;
    if (events & POLLPRI)
        WEFT__SYSCALL(SYS_ioctl, call->ref.fd, SIOCATMARK, &at_mark);
    return at_mark || only_an_error_is_left(call, events);
}

/* A datagram socket that has been shut down says so only to a call that would wait. */
static bool has_been_shut_down(const weft__call *call)
{
    const weft__registration *record = weft__registration_of(call->driver, &call->ref);
    int fd = call->ref.fd;
    return record && (record->seen & EPOLLRDHUP) &&
           weft__socket_option(fd, SO_TYPE) == SOCK_DGRAM &&
           (weft__poll_now(fd, POLLRDHUP) & POLLRDHUP);
}

static ssize_t attempt(weft__call *call)
{
    if (call->plain_read && weft__is_own_tcp(weft__flags_of(call->ref.entry)))
        return attempt_plain_read(call);
    if (call->done > 0 && ends_early(call))
        return 0;
    ssize_t result = call->attempt(call);
    if (result == -EAGAIN && call->waits > 0 && call->event == WEFT_READ &&
        has_been_shut_down(call))
        return 0;
    return result;
}

/* Apart, so that its frame is not on the stack of a task that waits. */
WEFT__NOINLINE ssize_t weft__attempt(weft__call *call)
{
    ssize_t result = attempt(call);
    if (WEFT__UNLIKELY(call->line) && result != -EAGAIN)
        weft__line_leave(call, 0);
    return result;
}

/* ---- Waits. ---- */

/* The result of a wait that was to end at `until`, which may be before the call's deadline. */
static int unless_early(const weft__call *call, weft_time until, int result)
{
    return result == -ETIMEDOUT && until < call->deadline ? 0 : result;
}

static WEFT__NOINLINE int nap(weft__call *call, unsigned naps)
{
    weft_time length = FIRST_NAP << (naps < NAP_DOUBLINGS ? naps : NAP_DOUBLINGS);
    weft_time until = weft__time_min(weft_after(length), call->deadline);
    weft_park_prepare();
    int result = weft_park_until(call->name, until);
    return unless_early(call, until, weft__io_outcome(&call->ref, result));
}

static WEFT__NOINLINE WEFT__HOT int wait_for_descriptor(weft__call *call)
{
    unsigned earlier_waits = call->waits++;
    if (call->no_event)
        return nap(call, earlier_waits);
    unsigned flags = weft__flags_of(call->ref.entry);
    bool writes = call->event == WEFT_WRITE;
    /* Any other descriptor may have been closed and replaced unseen, so it is registered afresh. So
     * is one that is being connected, which is where a replaced socket first shows. */
    bool trusted = earlier_waits > 0 || (weft__is_own_tcp(flags) && (!writes || call->size > 0));
    weft_time until = call->deadline;
    /* Shutting down a full Unix socket makes no event for its writer. */
    if (writes && (flags & (WEFT__IS_SOCKET | WEFT__IS_TCP)) == WEFT__IS_SOCKET)
        until = weft__time_min(until, weft_after(WRITE_RECHECK));
    int event = call->event | (trusted ? WEFT_DRAINED : 0);
    return unless_early(call, until,
                        weft__io_wait(call->driver, &call->ref, event, call->name, until));
}

static int wait_in_turn(weft__call *call)
{
    if (WEFT__UNLIKELY(call->interrupted)) {
        if (call->line)
            weft__line_leave(call, -EINTR);
        return -EINTR;
    }
    if (WEFT__UNLIKELY(weft__line_is_worth_it(call))) {
        int result = weft__line_wait(call);
        if (result != WEFT__FIRST_IN_LINE)
            return result;
    }
    int result = wait_for_descriptor(call);
    if (WEFT__UNLIKELY(call->line) && result != 0)
        weft__line_leave(call, result);
    return result;
}

/* signal(7) says which calls SA_RESTART restarts. As in the kernel, data that has come wins over a
 * signal, so there is one more attempt. */
int weft__call_wait(weft__call *call)
{
    weft__interruptible_begin(call->deadline == WEFT_NEVER && call->done == 0);
    int result = wait_in_turn(call);
    if (WEFT__LIKELY(!weft__interruptible_end()) || call->interrupted)
        return result;
    call->interrupted = true;
    return result == -EINTR ? 0 : result;
}

int weft__sleep_interruptibly(weft_time deadline)
{
    weft__interruptible_begin(false);
    int result = weft_sleep_until(deadline);
    weft__interruptible_end();
    return result;
}

static ssize_t attempt_poll(weft__call *call)
{
    int events = weft__poll_now(call->ref.fd, call->event == WEFT_READ ? POLLIN : POLLOUT);
    return events ? events : -EAGAIN;
}

int weft__wait_until_ready(int fd, int event, const char *name)
{
    weft__call call = {.name = name, .event = event, .attempt = attempt_poll};
    return weft__call_open(&call, fd) ? (int)weft__retry(&call) : -EBADF;
}
