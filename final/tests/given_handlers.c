// Hooks in signal handlers, and the signals of child processes.
#include "given_hook_support.h"

#include <setjmp.h>
#include <spawn.h>

static ends channel;
static atomic_int others_ran, handled;
static sigjmp_buf way_out;

static void other_task(void *unused MAYBE_UNUSED)
{
    others_ran++;
}

static void start_other_task(void)
{
    CHECK_OK(
        weft_scheduler_submit(weft_scheduler_current(), weft_worker_index(), other_task, NULL));
}

static void wait_in_handler(int number MAYBE_UNUSED)
{
    int saved = errno;
    CHECK_OK(usleep(500));
    CHECK_OK(poll(NULL, 0, 1));
    CHECK_ERRNO(read(channel.near, (char[1]){0}, 1), EAGAIN);
    CHECK_EQ(others_ran, 0);
    handled++;
    errno = saved;
}

static void informed_handler(int number, siginfo_t *info, void *context MAYBE_UNUSED)
{
    CHECK_EQ(info->si_signo, number);
    raise(SIGUSR2);
    wait_in_handler(number);
}

static void check_that_sleep_parks(void)
{
    others_ran = 0;
    start_other_task();
    CHECK_OK(usleep(100));
    CHECK_EQ(others_ran, 1);
}

TASK_TEST(a_handler_never_switches_tasks)
{
    channel = parity_channel(OVER_TCP);
    parity_set_timeout(channel.near, SO_RCVTIMEO, 1);
    signal(SIGUSR2, wait_in_handler);
    for (int way = 0; way < 4; way++) {
        struct sigaction action = {.sa_sigaction = informed_handler,
                                   .sa_flags = SA_SIGINFO | (way ? SA_ONSTACK : 0)};
        if (way < 2)
            CHECK_OK(sigaction(SIGUSR1, &action, NULL));
        else
            CHECK((way == 2 ? signal : sysv_signal)(SIGUSR1, wait_in_handler) != SIG_ERR);
        others_ran = handled = 0;
        start_other_task();
        CHECK_OK(raise(SIGUSR1));
        CHECK_EQ(handled, way < 2 ? 2 : 1);
        weft_yield();
        check_that_sleep_parks();
    }
}

TEST(given_the_program_reads_back_its_own_handlers)
{
    struct sigaction informed = {.sa_sigaction = informed_handler, .sa_flags = SA_SIGINFO}, old;
    CHECK(signal(SIGUSR1, wait_in_handler) == SIG_DFL);
    CHECK_OK(sigaction(SIGUSR1, &informed, &old));
    CHECK(old.sa_handler == wait_in_handler);
    CHECK_EQ(old.sa_flags & (SA_RESTART | SA_SIGINFO), under_tsan() ? 0 : SA_RESTART);
    struct sigaction plain = old;
    CHECK_OK(sigaction(SIGUSR1, &plain, &old));
    CHECK(old.sa_sigaction == informed_handler);
    CHECK(signal(SIGUSR1, SIG_IGN) == wait_in_handler);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
    CHECK_ERRNO(sigaction(0, &informed, NULL), EINVAL);
    CHECK_ERRNO(sigaction(NSIG, &informed, NULL), EINVAL);
    CHECK(signal(-1, wait_in_handler) == SIG_ERR);
    if (!under_valgrind())
        CHECK(signal(SIGKILL, wait_in_handler) == SIG_ERR);
}

void __longjmp_chk(sigjmp_buf target, int value);
static void (*jump)(sigjmp_buf target, int value);

static void jump_out(int number MAYBE_UNUSED)
{
    jump(way_out, 1);
}

// Deeper than the handler was, where the stack pointer proves nothing.
static __attribute__((noinline)) void check_from_deep_down(void)
{
    volatile char *padding = __builtin_alloca(32 * 1024);
    padding[0] = 1;
    check_that_sleep_parks();
    CHECK_EQ(padding[0], 1);
}

TASK_TEST(hooks_park_again_after_a_jump_out_of_a_handler)
{
    static void (*const jumps[])(sigjmp_buf, int) = {siglongjmp, longjmp, _longjmp, __longjmp_chk};
    static size_t i;
    signal(SIGUSR1, jump_out);
    // TSan follows only the first two.
    for (i = 0; i < (under_tsan() ? 2 : WEFT__LENGTH(jumps)); i++) {
        jump = jumps[i];
        if (sigsetjmp(way_out, true) == 0)
            raise(SIGUSR1);
        check_from_deep_down();
    }
    // As an exception or setcontext would leave it: the mark is a frame that is gone.
    weft__handler_frame = (uintptr_t)__builtin_frame_address(0) - 64 * 1024;
    check_that_sleep_parks();
}

static void close_both(int number MAYBE_UNUSED)
{
    parity_set_nonblocking(channel.far, true);
    close(channel.near);
    close(channel.far);
    close(100000);
}

static void read_until_closed(void *fd)
{
    CHECK_ERRNO(read(*(int *)fd, (char[1]){0}, 1), EBADF);
    handled++;
}

TASK_TEST(a_handler_may_close_a_descriptor_whose_locks_are_held)
{
    channel = parity_channel(OVER_TCP);
    CHECK_OK(weft_go(read_until_closed, &channel.near));
    CHECK_OK(weft_go(read_until_closed, &channel.far));
    weft_yield();
    signal(SIGUSR1, close_both);
    weft__fd *entry = weft__fd_find(channel.far);
    weft__lock(&entry->lock);
    weft__lock(&entry->state.lock);
    CHECK_OK(raise(SIGUSR1));
    weft__unlock(&entry->state.lock);
    weft__unlock(&entry->lock);
    SLEEP_UNTIL(handled == 2);
}

static void signal_then_write(void *unused MAYBE_UNUSED)
{
    CHECK_OK(raise(SIGUSR1));
    peer_writes_abc(channel.far);
}

TASK_TEST(a_signal_does_not_interrupt_a_parked_task)
{
    channel = parity_channel(OVER_TCP);
    parity_count_signal(SIGUSR1);
    CHECK_OK(weft_go(signal_then_write, NULL));
    CHECK_EQ(read(channel.near, (char[8]){0}, 8), 3);
    CHECK_EQ(parity_signals, 1);
}

// ---- A child's mask. The program blocks SIGUSR2, and Weft blocks nearly all the rest. ----

#define ONLY_USR2 "^SigBlk:.0*800$"
static char *const grep[] = {"grep", "-q", ONLY_USR2, "/proc/self/status", NULL};

// A shell may clear its mask, so this looks at the thread that starts one.
static int check_mask_for_shell(const char *command MAYBE_UNUSED)
{
    sigset_t mask;
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    return !sigismember(&mask, SIGUSR2) || sigismember(&mask, SIGTERM);
}

static FILE *check_mask_for_popen(const char *command, const char *mode MAYBE_UNUSED)
{
    CHECK_OK(check_mask_for_shell(command));
    return NULL;
}

static pid_t vfork_grep(void)
{
    pid_t child = vfork();
    if (child == 0) {
        execv("/bin/grep", grep);
        _exit(1);
    }
    return child;
}

static void start_children(void *unused MAYBE_UNUSED)
{
    pid_t child = fork();
    if (child == 0) {
        execvp("grep", grep);
        _exit(1);
    }
    CHECK_EQ(parity_reap(child), 0);
    CHECK_EQ(parity_reap(vfork_grep()), 0);
    CHECK_OK(posix_spawnp(&child, "grep", NULL, NULL, grep, environ));
    CHECK_EQ(parity_reap(child), 0);

    sigset_t mask;
    posix_spawnattr_t own_mask;
    sigemptyset(&mask);
    posix_spawnattr_init(&own_mask);
    posix_spawnattr_setflags(&own_mask, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&own_mask, &mask);
    CHECK_OK(posix_spawnp(&child, "grep", NULL, &own_mask, grep, environ));
    CHECK_EQ(parity_reap(child), 1 << 8);

    REPLACE_LIBC(system, check_mask_for_shell);
    REPLACE_LIBC(popen, check_mask_for_popen);
    CHECK_OK(system("true"));
    CHECK_NULL(popen("true", "r"));
    CHECK_OK(WEFT__LIBC(pthread_sigmask)(SIG_BLOCK, NULL, &mask)); // the worker's real mask
    CHECK(sigismember(&mask, SIGTERM));
    check_that_sleep_parks();
}

static void move_to_worker_1(void *unused MAYBE_UNUSED)
{
    CHECK_OK(weft_scheduler_submit(weft_scheduler_current(), 1, start_children, NULL));
}

TEST(given_children_get_the_programs_signal_mask)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    CHECK_OK(sigprocmask(SIG_SETMASK, &mask, NULL));
    parity_run_tasks(2, move_to_worker_1);
}
