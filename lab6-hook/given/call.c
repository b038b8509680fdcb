/* What a hooked call finds out about its caller and its descriptor, before it tries or waits. */
#include "hooks.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#define FIRST_NAP (WEFT_MILLISECOND / 16)
#define MEMORY_DEVICES 1 /* the major number of /dev/null, /dev/zero and their kin */

static WEFT__THREAD_LOCAL bool hooks_off;

bool weft_hooks_enabled(void)
{
    return !hooks_off;
}

bool weft_hooks_enable(bool on)
{
    bool was_on = !hooks_off;
    hooks_off = !on;
    return was_on;
}

bool weft__may_park(void)
{
    return !weft__in_signal_handler() && weft__here.task && !weft__here.task->waiter.prepared;
}

bool weft__hooked(void)
{
    return weft__may_park() && weft__io_driver_here() && !hooks_off;
}

bool weft_hooks_active(void)
{
    return weft__hooked();
}

bool weft__call_open(weft__call *call, int fd)
{
    if (!weft__hooked() || weft__fd_ref_init(&call->ref, fd))
        return false;
    call->saved_errno = errno;
    if (call->is_transfer)
        call->kind = weft__classify(&call->ref);
    return !call->is_transfer || (call->kind && !(call->kind & WEFT__IS_FILE));
}

bool weft__call_begin(weft__call *call, int fd)
{
    return weft__call_open(call, fd) && (!weft__on_call_begin(call) || weft__call_open(call, fd));
}

bool weft__transfer_begin(weft__call *call, int fd)
{
    call->is_transfer = true;
    return weft__call_begin(call, fd);
}

ssize_t weft__call_end(weft__call *call, ssize_t result)
{
    return weft__to_libc(weft__on_call_end(call, result), call->saved_errno);
}

unsigned weft__flags_of(const weft__fd *entry)
{
    unsigned flags = atomic_load_explicit(&entry->state.flags, memory_order_acquire);
    bool forked = atomic_load_explicit(&entry->state.epoch, memory_order_relaxed) !=
                  atomic_load_explicit(&weft__epoch, memory_order_relaxed);
    return forked ? flags & ~(unsigned)WEFT__IS_OWN : flags;
}

bool weft__is_own_tcp(unsigned flags)
{
    return (flags & WEFT__IS_OWN) && (flags & WEFT__IS_TCP);
}

/* Not inlined, so that a struct stat is not on the stack of every task that waits. */
WEFT__NOINLINE unsigned weft__classify(const weft__fd_ref *ref)
{
    unsigned flags = weft__flags_of(ref->entry);
    struct stat status;
    if (flags & WEFT__IS_SOCKET)
        return flags;
    if (fstat(ref->fd, &status))
        return 0;
    mode_t mode = status.st_mode;
    if (S_ISSOCK(mode)) {
        ref->entry->state.flags |= WEFT__IS_SOCKET;
        return flags | WEFT__IS_SOCKET;
    }
    if (S_ISCHR(mode))
        return flags | (major(status.st_rdev) == MEMORY_DEVICES ? WEFT__IS_FILE : WEFT__IS_DEVICE);
    if (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode))
        return flags | WEFT__IS_FILE;
    return flags | (S_ISFIFO(mode) ? WEFT__IS_PIPE : WEFT__IS_OTHER);
}

WEFT__NOINLINE weft_time weft__wait_limit(const weft__call *call)
{
    unsigned flags = weft__flags_of(call->ref.entry), side = weft__side_index(call->event);
    weft__fd_state *state = &call->ref.entry->state;
    if (flags & (WEFT__LIMIT_NEGATIVE << side))
        return 0;
    if (!weft__is_own_tcp(flags))
        return weft__ask_wait_limit(call->ref.fd, call->event);
    if (!(flags & (WEFT__LIMIT_KNOWN << side))) {
        weft__lock(&state->lock);
        state->wait_limit[side] = weft__ask_wait_limit(call->ref.fd, call->event);
        state->flags |= WEFT__LIMIT_KNOWN << side;
        weft__unlock(&state->lock);
    }
    return atomic_load_explicit(&state->wait_limit[side], memory_order_relaxed);
}

bool weft__refused_nowait(const weft__call *call, ssize_t result)
{
    return (result == -EOPNOTSUPP || result == -ENOSYS) && call->is_transfer &&
           (call->vector || !(call->kind & WEFT__IS_SOCKET));
}

bool weft__is_ready(const weft__call *call)
{
    return weft__poll_now(call->ref.fd, call->event == WEFT_READ ? POLLIN : POLLOUT);
}

weft_time weft__nap_length(unsigned count, weft_time longest)
{
    weft_time length = FIRST_NAP;
    while (count-- > 1 && length < longest)
        length *= 2;
    return weft__time_min(length, longest);
}
