/* A race that is two instructions wide almost never happens by chance. These make it happen. */
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#include "scheduler_support.h"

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

static void fail_for_walking(void)
{
    FAIL("a job in the middle of a long queue was touched, so the call is not constant time");
}

void forbid_pages(void *pages, size_t size, void (*body)(void))
{
    run_trapped(pages, size, PROT_NONE, body, fail_for_walking);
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
