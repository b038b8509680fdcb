/* The hooks. Weft defines read, write, connect, sleep and their kin, so a program's calls reach
 * Weft before libc. In a task, such a call returns what it would on a kernel thread, and lets other
 * tasks run while it waits. Anywhere else it is libc's. Descriptors are left as the program set
 * them.
 *
 * One thing differs from threads on purpose: closing a descriptor ends the waits for it with EBADF.
 * docs/hooks.md lists the hooks, and says what signals do. */
#ifndef WEFT_HOOK_H
#define WEFT_HOOK_H

#include <sys/socket.h>

#include <weft/clock.h>
#include <weft/scheduler.h>

WEFT_BEGIN_DECLS

/* Runs fn(arg) as a task on a new scheduler with timers, IO and hooks. The caller is worker 0, and
 * fn runs there. 0 workers means one for each usable CPU. Returns 0 when every task has ended and
 * no timer or callback is pending. -EINVAL if fn is NULL; -EDEADLK from inside a task; -ENOSYS,
 * with the reason on standard error, if the program's calls do not reach the hooks; or an error of
 * weft_scheduler_create, _submit or _stop, such as -EDEADLK after a deadlock. */
int weft_run(unsigned workers, weft_fn fn, void *arg);

/* The same with options, which may be NULL. Their `use_caller` and `driver` are ignored. */
int weft_run_with(const weft_scheduler_options *options, weft_fn fn, void *arg);

/* Switches the hooks on or off for the calling thread, and so for every task of this worker.
 * Returns whether they were on. Each thread starts with them on. weft_run switches them on for its
 * caller, and puts them back as they were. */
bool weft_hooks_enable(bool on);
bool weft_hooks_enabled(void);

/* Whether a hooked call would park: the hooks are on, and the caller is a task on the IO driver. */
bool weft_hooks_active(void);

/* connect(2) with a deadline in place of SO_SNDTIMEO, whether or not the socket is non-blocking.
 * Returns 0 or a negative errno value: -ETIMEDOUT at the deadline, after which the socket should be
 * closed, -EINTR if a signal interrupts it, and -ENOTSUP outside a task or with the hooks off. */
int weft_connect_until(int fd, const struct sockaddr *address, socklen_t size, weft_time deadline);

WEFT_END_DECLS

#endif
