/* A race that is two instructions wide almost never happens by chance. These make it happen. */
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "scheduler_support.h"

static bool is_plain_run(void)
{
    return scaled(true, false);
}

void *map_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK_PTR_NE(pages, MAP_FAILED);
    return pages;
}

void unmap_pages(void *pages, size_t size)
{
    CHECK_OK(munmap(pages, size));
}

/* ---- Trapping an access. ---- */

static struct {
    char *start;
    size_t size;
    void (*action)(void);
    struct sigaction before;
} trap;

static void disarm(void)
{
    mprotect(trap.start, trap.size, PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &trap.before, NULL);
}

/* Returning repeats the access, so a crash elsewhere reaches the usual handler. */
static void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    disarm();
    if ((uintptr_t)info->si_addr - (uintptr_t)trap.start < trap.size)
        trap.action();
}

static void run_trapped(void *pages, size_t size, int allowed, void (*body)(void),
                        void (*action)(void))
{
    trap.start = pages;
    trap.size = size;
    trap.action = action;
    struct sigaction handler = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    CHECK_OK(sigaction(SIGSEGV, &handler, &trap.before));
    CHECK_OK(mprotect(pages, size, allowed));
    body();
    disarm();
}

static void fail_for_walking(void)
{
    FAIL("a job in the middle of a long queue was touched, so the call is not constant time");
}

void forbid_pages(void *pages, size_t size, void (*body)(void))
{
    run_trapped(pages, size, PROT_NONE, body, fail_for_walking);
}

static void (*rival_function)(void);
static atomic_bool rival_ready, rival_may_start, rival_started, rival_ended;
static pid_t rival_id;

static void rival_thread(void *unused)
{
    (void)unused;
    rival_ready = true;
    WAIT_UNTIL(rival_may_start);
    rival_started = true;
    rival_function();
    rival_ended = true;
}

/* The looks are counted because a rival that waits for a spin lock neither ends nor sleeps. */
static void let_rival_run(void)
{
    rival_may_start = true;
    WAIT_UNTIL(rival_started);
    for (int look = 0; look < 100 && !rival_ended && !thread_is_asleep(rival_id); look++)
        test_sleep_ns(WEFT_MILLISECOND);
}

void race_at_first_write(void *object, void (*first)(void), void (*rival)(void))
{
    rival_function = rival;
    rival_ready = rival_started = rival_ended = false;
    rival_may_start = !is_plain_run();
    weft_thread *thread = start_thread(rival_thread, NULL);
    rival_id = weft_thread_id(thread);
    WAIT_UNTIL(rival_ready);
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)object - (uintptr_t)object % page_size;
    if (is_plain_run())
        run_trapped(page, page_size, PROT_READ, first, let_rival_run);
    else
        first();
    rival_may_start = true;
    CHECK_OK(weft_thread_join(thread));
}

/* ---- Interrupting a thread. ---- */

static __thread timer_t interrupter;

static void set_interrupter(void)
{
    timer_settime(interrupter, 0, &(struct itimerspec){.it_value.tv_nsec = 20000}, NULL);
}

static void on_interruption(int signal)
{
    (void)signal;
    int saved = errno;
    test_sleep_ns(1);
    set_interrupter();
    errno = saved;
}

void run_with_interruptions(weft_fn fn, void *arg)
{
    if (!is_plain_run()) {
        fn(arg);
        return;
    }
    struct sigaction handler = {.sa_handler = on_interruption, .sa_flags = SA_RESTART};
    CHECK_OK(sigaction(SIGVTALRM, &handler, NULL));
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = test_thread_id();
    CHECK_OK(timer_create(CLOCK_MONOTONIC, &event, &interrupter));
    set_interrupter();
    fn(arg);
    CHECK_OK(timer_delete(interrupter));
}
