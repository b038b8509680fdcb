/* Task 1.4: detach runs one instruction at a time, and the thread ends after each of them in turn.
 * Only a real x86-64 can do that, with no tool in the way. Elsewhere the thread ends afterwards. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <weft/thread.h>

#include "harness.h"
#include "util.h"

static void *_Atomic watched;
static atomic_int frees;

/* The watched block is only counted, so that a second free does no damage. The load is relaxed,
 * or ThreadSanitizer would take every free for a lock that orders the threads. */
void __real_free(void *block);
void __wrap_free(void *block)
{
    if (block && block == atomic_load_explicit(&watched, memory_order_relaxed))
        frees++;
    else
        __real_free(block);
}

static clockid_t thread_clock;
static _Atomic pid_t thread_id;
static atomic_bool may_end, is_ending;
static volatile sig_atomic_t steps_left;

static void linger(void *unused)
{
    (void)unused;
    CHECK_OK(pthread_getcpuclockid(pthread_self(), &thread_clock));
    thread_id = test_thread_id();
    WAIT_UNTIL(may_end);
    is_ending = true;
}

#if defined(__x86_64__)
/* 0 once the thread has gone. */
static weft_time thread_cpu_time(void)
{
    struct timespec used;
    return clock_gettime(thread_clock, &used) ? 0 : weft__from_seconds(used.tv_sec, used.tv_nsec);
}

/* Gives up if the thread sleeps or spins: it may be waiting for a lock that detach holds. */
static void let_the_thread_end(void)
{
    int saved_errno = errno;
    may_end = true;
    WAIT_UNTIL(is_ending);
    weft_time enough = thread_cpu_time() + 20 * WEFT_MILLISECOND;
    WAIT_UNTIL(!thread_exists(thread_id) || thread_is_asleep(thread_id) ||
               thread_cpu_time() > enough);
    errno = saved_errno;
}

/* While the trap flag is set, SIGTRAP comes after every instruction. Those of libc do not count. */
static void count_a_step(int number, siginfo_t *info, void *context)
{
    extern const char __executable_start[], etext[];
    const greg_t trap_flag = 0x100;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    uintptr_t at = (uintptr_t)registers[REG_RIP];
    bool is_ours = at >= (uintptr_t)__executable_start && at < (uintptr_t)etext;
    (void)number, (void)info;
    if (steps_left > 0 && is_ours && --steps_left == 0)
        let_the_thread_end();
    registers[REG_EFL] &= ~trap_flag;
    registers[REG_EFL] |= steps_left > 0 ? trap_flag : 0;
}
#endif

static bool catch_steps(void)
{
#if defined(__x86_64__)
    struct sigaction action = {.sa_sigaction = count_a_step, .sa_flags = SA_SIGINFO};
    if (can_single_step())
        return sigaction(SIGTRAP, &action, NULL) == 0;
#endif
    return false;
}

/* Detaches a thread that ends after that many steps, or for 0 after the call. Says whether the
 * call lasted so long, and leaves in `frees` how often the handle was freed. */
static bool detach_with_the_end_after(int steps)
{
    weft_thread *thread;
    may_end = is_ending = false;
    thread_id = frees = 0;
    CHECK_OK(weft_thread_create(&thread, linger, NULL, NULL));
    WAIT_UNTIL(thread_id);
    watched = thread;
    steps_left = steps;
    if (steps)
        raise(SIGTRAP);
    CHECK_OK(weft_thread_detach(thread));
    steps_left = 0;
    bool ended_inside = may_end;
    may_end = true;
    WAIT_UNTIL(!thread_exists(thread_id));
    watched = NULL;
    if (frees)
        __real_free(thread);
    return ended_inside;
}

GRADED_TEST(handle_has_one_last_owner, "1.4", 1,
            "The thread can end between any two instructions of detach, even if each is atomic. "
            "Let go and learn whether you were the last in one operation, or under one lock.")
{
    detach_with_the_end_after(0);
    CHECK_LE(frees, 1);
    /* A handle that is not a block of its own cannot be watched. */
    bool more = frees == 1 && catch_steps();
    for (int steps = 1; more && steps <= 500; steps++) {
        test_note("the thread ends after instruction %d of detach", steps);
        more = detach_with_the_end_after(steps);
        if (frees != 1)
            FAIL("the handle was freed %d times", frees);
    }
}
