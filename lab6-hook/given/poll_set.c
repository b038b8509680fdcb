#include "poll_set.h"

#include <stdlib.h>
#include <sys/signalfd.h>

/* How often to ask about something that cannot be watched. */
#define NAP (10 * WEFT_MILLISECOND)

/* One entry of the caller's array. */
typedef struct watch {
    weft__fd_ref ref;
    int directions; /* 0 for an entry that is ignored */
    weft__wait_node nodes[2];
} watch;

static const int both_directions[] = {WEFT_READ, WEFT_WRITE};

/* Errors and hang-ups come with either direction, so an entry that asks for nothing gets one too.
 */
static int directions_of(short events)
{
    const int output = POLLOUT | POLLWRNORM | POLLWRBAND;
    if (!(events & output))
        return WEFT_READ;
    return events & ~(output | POLLERR | POLLHUP | POLLNVAL) ? WEFT_READ | WEFT_WRITE : WEFT_WRITE;
}

/* False if no event may come although the answer changes. */
static bool register_watch(weft__io_driver *driver, watch *watch, int fd, short events)
{
    if (weft__fd_ref_init(&watch->ref, fd))
        return false;
    /* The kernel has just said that it is not ready, which is as good as EAGAIN. */
    int drained = weft__is_own_tcp(weft__flags_of(watch->ref.entry)) ? WEFT_DRAINED : 0;
    watch->directions = directions_of(events);
    int error = 0;
    for (size_t side = 0; side < 2 && !error; side++) {
        if (watch->directions & both_directions[side])
            error = weft__io_register(driver, &watch->ref, both_directions[side] | drained);
    }
    /* A file that is not ready now never will be. */
    return !error || error == -EPERM;
}

static void enlist(watch *watch, weft_token token)
{
    weft__fd *entry = watch->ref.entry;
    weft__lock(&entry->lock);
    bool closed = weft__fd_ref_is_stale(&watch->ref);
    for (size_t side = 0; side < 2; side++) {
        if (watch->directions & both_directions[side])
            weft__waitlist_add(&entry->sides[side].tasks, &watch->nodes[side], token);
    }
    weft__unlock(&entry->lock);
    if (closed)
        weft_wake(token, -EBADF);
}

static int wait_for_any(weft__io_driver *driver, watch *watches, nfds_t count, const char *reason,
                        weft_time deadline)
{
    weft_token token = weft_park_prepare();
    for (nfds_t i = 0; i < count; i++) {
        if (watches[i].directions)
            enlist(&watches[i], token);
    }
    weft__io_wait_begins(driver);
    int result = weft_park_until(reason, deadline);
    weft__io_wait_ends(driver);
    for (nfds_t i = 0; i < count; i++) {
        for (size_t side = 0; side < 2; side++) {
            if (watches[i].directions & both_directions[side])
                weft__waitlist_leave(&watches[i].nodes[side], &watches[i].ref.entry->lock);
        }
    }
    return result;
}

/* A descriptor that is ready while a signal that `mask` lets through is pending. */
static int open_signal_watch(const sigset_t *mask)
{
    uint64_t signals;
    memcpy(&signals, mask, sizeof signals);
    signals = ~signals;
    int fd = (int)WEFT__SYSCALL(SYS_signalfd4, -1, &signals, sizeof signals, SFD_CLOEXEC);
    weft__note_internal(fd);
    return fd;
}

/* The mask is the thread's only for this moment, since other tasks share the thread. */
static int ask(weft__question *question)
{
    int answer;
    while ((answer = question->ask(question)) == -EINTR)
        continue;
    if (answer != 0 || !question->mask)
        return answer;
    struct pollfd nothing = {.fd = -1};
    return (int)weft__result(WEFT__LIBC(ppoll)(&nothing, 1, &(struct timespec){0}, question->mask));
}

/* What the kernel says about a number that has been reused is about somebody else's descriptor. */
static int ask_again(weft__question *question, const watch *watches)
{
    bool asked = question->closed_is_pollnval;
    int answer = asked ? ask(question) : 0;
    for (nfds_t i = 0; i < question->count && answer >= 0; i++) {
        if (!watches[i].directions || !weft__fd_ref_is_stale(&watches[i].ref))
            continue;
        if (!question->closed_is_pollnval)
            return -EBADF;
        answer += question->fds[i].revents == 0;
        question->fds[i].revents = POLLNVAL;
    }
    return asked ? answer : ask(question);
}

/* `watches` has one more entry than the question, for signals. */
static int watch_and_ask(weft__question *question, watch *watches, int signal_fd)
{
    weft__io_driver *driver = weft__io_driver_here();
    nfds_t count = question->count;
    bool watched = !question->mask || register_watch(driver, &watches[count], signal_fd, POLLIN);
    for (nfds_t i = 0; i < count; i++) {
        const struct pollfd *entry = &question->fds[i];
        if (entry->fd >= 0)
            watched &= register_watch(driver, &watches[i], entry->fd, entry->events);
    }
    for (;;) {
        weft_time until =
            weft__time_min(question->deadline, watched ? WEFT_NEVER : weft_after(NAP));
        weft__interruptible_begin(question->restarts);
        int woken = wait_for_any(driver, watches, count + 1, question->name, until);
        bool interrupted = weft__interruptible_end();
        if (woken != 0 && woken != -EBADF && woken != -ETIMEDOUT && woken != -EINTR)
            return woken;
        int answer = ask_again(question, watches);
        if (answer == 0 && interrupted)
            return -EINTR;
        if (answer != 0 || (woken == -ETIMEDOUT && until == question->deadline))
            return answer;
    }
}

int weft__await_answer(weft__question *question)
{
    weft__interruptible_begin(question->restarts);
    weft__poll_begins(question->deadline != 0);
    bool interrupted = weft__interruptible_end();
    int answer = ask(question);
    if (answer != 0 || question->deadline == 0)
        return weft__poll_answered(answer);
    if (interrupted)
        return -EINTR;
    watch *watches = calloc(question->count + 1, sizeof *watches);
    if (!watches)
        return -ENOMEM;
    int signal_fd = question->mask ? open_signal_watch(question->mask) : -1;
    answer = watch_and_ask(question, watches, signal_fd);
    if (signal_fd >= 0) {
        weft_io_forget(signal_fd);
        weft__sys_close(signal_fd);
    }
    free(watches);
    return weft__poll_answered(answer);
}
