/* A task's signal mask, and signals that are sent to one thread. runtime/signal_mask.h explains why
 * a worker's real mask is not the one that its tasks see.
 *
 * weft_run's first task changes its thread's mask for good, as the main thread would, and the tasks
 * that it starts get that mask. Any other task's changes are undone when it ends. While it waits,
 * what it has blocked is unblocked again, so that it cannot keep signals from the first task. */
#include "call.h"

#include "interrupt.h"
#include "registry.h"
#include "thread_state.h"

WEFT__THREAD_LOCAL volatile weft__signal_set weft__raising;

/* The running task's. Its `also_blocked` is in weft__here meanwhile. */
static WEFT__THREAD_LOCAL weft__mask_change change;

void weft__let_in(weft__signal_set signals)
{
    signals &= weft__hidden_signals();
    if (signals)
        weft__real_mask(SIG_BLOCK, signals & weft__real_mask(SIG_UNBLOCK, signals));
}

/* ---- Giving way, and ending ---- */

/* A pending signal of the task's own stays blocked, or it would be delivered too soon. So do those
 * that are read from a signalfd or by sigwait. */
static weft__signal_set must_stay_blocked(void)
{
    weft__signal_set own = change.added & (change.raised | weft__signal_bit(SIGPIPE)), pending = 0;
    if (own)
        WEFT__SYSCALL(SYS_rt_sigpending, &pending, sizeof pending);
    return (own & pending) | weft__signals.awaited;
}

void weft__mask_save(weft__mask_change *out)
{
    weft__signal_set undone = change.added & ~must_stay_blocked();
    *out = change;
    out->also_blocked = weft__signals.also_blocked;
    change = (weft__mask_change){0};
    weft__signals.also_blocked = 0;
    if (undone)
        weft__real_mask(SIG_UNBLOCK, undone);
}

void weft__mask_restore(const weft__mask_change *saved)
{
    change = *saved;
    weft__signals.also_blocked = saved->also_blocked;
    /* What the first task has blocked in the meantime is no longer this one's to unblock. */
    if (change.added)
        change.added &= ~weft__real_mask(SIG_BLOCK, change.added) | must_stay_blocked();
    if (change.removed)
        weft__real_mask(SIG_UNBLOCK, change.removed);
}

void weft__mask_end(void)
{
    /* Signals that are pending for a thread end with it. */
    weft__signal_set own = change.added & change.raised;
    while (own &&
           WEFT__SYSCALL(SYS_rt_sigtimedwait, &own, NULL, &(struct timespec){0}, sizeof own) > 0)
        continue;
    weft__mask_change last;
    weft__mask_save(&last);
    if (last.removed)
        weft__real_mask(SIG_BLOCK, last.removed);
}

void weft__on_placing_task(void)
{
    weft__worker *worker = weft__here.worker;
    if (WEFT__UNLIKELY(worker && worker->policy->first_task.mask_changed) &&
        weft__as_first_task()) {
        worker->policy->first_task.mask_changed = false;
        worker->scheduler->policy->signal_mask = weft__programs_mask();
    }
}

/* ---- Changing the mask ---- */

static void record(weft__signal_set before, weft__signal_set after)
{
    struct weft__first_task *first = weft__as_first_task();
    if (first) {
        first->mask_changed = true;
    } else if (weft__here.task) {
        weft__signal_set original = (before & ~change.added) | change.removed;
        change.added = after & ~original;
        change.removed = original & ~after;
        weft__record_change(WEFT__SIGNAL_MASK);
    }
}

/* The kernel refuses to block the first two, and libc the ones below SIGRTMIN that it keeps. */
static weft__signal_set blockable(void)
{
    weft__signal_set libcs = weft__signal_bit(SIGRTMIN) - weft__signal_bit(__SIGRTMIN);
    return ~(weft__signal_bit(SIGKILL) | weft__signal_bit(SIGSTOP) | libcs);
}

static void change_mask(int how, weft__signal_set set, weft__signal_set real)
{
    weft__signal_set seen = real & ~weft__hidden_signals();
    weft__signal_set wanted = how == SIG_BLOCK     ? seen | set
                              : how == SIG_UNBLOCK ? seen & ~set
                                                   : set;
    /* To unblock what it never blocked, the program must mean this very thread to take it. */
    weft__signal_set released = how == SIG_UNBLOCK ? set & weft__hidden_signals() : 0;
    weft__signals.held &= ~released;
    weft__signal_set wefts = weft__blocked_by_weft();
    weft__signals.also_blocked = wanted & wefts;
    record(real & ~released, wanted | wefts);
    weft__raising = change.raised & ~wanted;
    change.raised &= wanted;
    weft__real_mask(SIG_SETMASK, wanted | wefts);
    weft__let_in(weft__raising);
    /* TSan puts handlers off until it is next called. */
    WEFT__LIBC(pthread_sigmask)(SIG_BLOCK, NULL, NULL);
    weft__raising = 0;
}

/* In a handler it is libc's, because the kernel undoes the change when the handler returns. */
WEFT__HOOK int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    bool is_valid = how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK;
    if (!(weft__here.task || weft__signals.held) || weft__in_signal_handler() || (set && !is_valid))
        return WEFT__LIBC(pthread_sigmask)(how, set, old);
    weft__signal_set real = weft__real_mask(SIG_BLOCK, 0), seen = real & ~weft__hidden_signals();
    if (set)
        change_mask(how, weft__signal_set_of(set) & blockable(), real);
    if (old)
        memcpy(old, &seen, sizeof seen);
    return 0;
}

WEFT__HOOK int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return (int)weft__to_libc(-pthread_sigmask(how, set, old), errno);
}

/* ---- Sending a signal to one thread ---- */

static void deliver_own(int number)
{
    if (!weft__here.task && !weft__signals.held)
        return;
    weft__signal_set bit = weft__signal_bit(number), outer = weft__raising;
    if ((weft__programs_mask() & bit) && !weft__in_signal_handler()) {
        change.raised |= bit;
        weft__record_change(WEFT__SIGNAL_MASK);
    }
    weft__raising |= bit;
    weft__let_in(bit);
    weft__raising = outer;
}

WEFT__HOOK int raise(int number)
{
    weft__signal_set outer = weft__raising;
    weft__raising |= weft__signal_bit(number);
    int result = WEFT__LIBC(raise)(number);
    weft__raising = outer;
    if (result == 0)
        deliver_own(number);
    return result;
}

/* A worker that blocks the signal is asked to let it in. A handler cannot take the lock for that.
 */
static void deliver(pthread_t thread, pid_t id, int number)
{
    if (thread ? pthread_equal(thread, pthread_self()) : id == gettid()) {
        deliver_own(number);
        return;
    }
    if (weft__in_signal_handler())
        return;
    weft__lock(&weft__registry_lock);
    WEFT__FOR_EACH_SCHEDULER (scheduler) {
        for (unsigned i = scheduler->options.use_caller; i < scheduler->count; i++) {
            weft__worker_policy *its = scheduler->workers[i].policy;
            if (thread ? its->pthread == thread : its->thread_id == id) {
                its->signals_sent |= weft__signal_bit(number);
                weft__wake_for_signal(&scheduler->workers[i]);
            }
        }
    }
    weft__unlock(&weft__registry_lock);
}

WEFT__HOOK int pthread_kill(pthread_t thread, int number)
{
    int error = WEFT__LIBC(pthread_kill)(thread, number);
    if (!error && number)
        deliver(thread, 0, number);
    return error;
}

WEFT__HOOK int pthread_sigqueue(pthread_t thread, int number, const union sigval value)
{
    int error = WEFT__LIBC(pthread_sigqueue)(thread, number, value);
    if (!error && number)
        deliver(thread, 0, number);
    return error;
}

WEFT__HOOK int tgkill(pid_t process, pid_t id, int number)
{
    int result = WEFT__LIBC(tgkill)(process, id, number);
    if (result == 0 && number && process == getpid())
        deliver(0, id, number);
    return result;
}
