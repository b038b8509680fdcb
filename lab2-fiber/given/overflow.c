#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

#include "fiber_internal.h"
#include "overflow.h"
#include "thread_exit.h"

/* The fiber's stack is full when the handler runs, so each thread needs another for it. */
enum {
    HANDLER_STACK_SIZE = 128 * 1024
};

static WEFT__THREAD_LOCAL bool watching;
static WEFT__THREAD_LOCAL char *handler_pages; /* a guard page, then the stack */
static WEFT__THREAD_LOCAL weft__exit_hook watch_exit;

static struct sigaction previous_action;

static bool report_overflow(const weft_fiber *fiber, const char *address)
{
    if (!fiber || address < fiber->stack.pages.start || address >= fiber->stack.bottom)
        return false;
    weft__warn("stack overflow in fiber \"%s\" (id %" PRIu64 "): its stack is %zu KiB; "
               "look for endless recursion, or raise stack_size",
               fiber->name, fiber->id, fiber->stack.size / 1024);
    return true;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    bool from_kernel = info->si_code > 0;
    /* A switch makes its target current before it saves registers on the stack that it leaves. */
    if (from_kernel && !report_overflow(weft__fibers.current, info->si_addr))
        report_overflow(weft__fibers.previous, info->si_addr);

    bool by_default = previous_action.sa_handler == SIG_DFL;
    bool ignored = previous_action.sa_handler == SIG_IGN;
    if (by_default || (ignored && from_kernel)) {
        /* A real fault happens again on return, so the core dump shows the true place. */
        signal(number, SIG_DFL);
        if (!from_kernel)
            raise(number);
    } else if (!ignored) {
        struct sigaction action = previous_action;
        if (action.sa_flags & SA_RESETHAND)
            signal(number, SIG_DFL);
        if (action.sa_flags & SA_SIGINFO)
            action.sa_sigaction(number, info, context);
        else
            action.sa_handler(number);
    }
}

static void install_handler(void)
{
    sigaction(SIGSEGV, NULL, &previous_action);
    struct sigaction action = {
        .sa_sigaction = on_fault,
        .sa_mask = previous_action.sa_mask,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | (previous_action.sa_flags & SA_NODEFER),
    };
    sigaction(SIGSEGV, &action, NULL);
}

static void stop_watching(void)
{
    watching = false;
    if (!handler_pages)
        return;
    stack_t now;
    sigaltstack(NULL, &now);
    bool ours = now.ss_sp == handler_pages + weft__page_size();
    /* Disabling fails if a handler on that very stack is ending the process. */
    if (!ours || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0)
        munmap(handler_pages, weft__page_size() + HANDLER_STACK_SIZE);
    handler_pages = NULL;
}

static int provide_handler_stack(void)
{
    stack_t now;
    if (sigaltstack(NULL, &now) == 0 && !(now.ss_flags & SS_DISABLE))
        return 0;
    size_t page = weft__page_size();
    char *pages = mmap(NULL, page + HANDLER_STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages == MAP_FAILED)
        return -ENOMEM;
    stack_t stack = {.ss_sp = pages + page, .ss_size = HANDLER_STACK_SIZE};
    if (mprotect(pages, page, PROT_NONE) || sigaltstack(&stack, NULL)) {
        munmap(pages, page + HANDLER_STACK_SIZE);
        return -ENOMEM;
    }
    handler_pages = pages;
    return 0;
}

int weft__overflow_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (watching)
        return 0;
    pthread_once(&once, install_handler);
    if (weft__at_thread_exit(&watch_exit, stop_watching) || provide_handler_stack())
        return -ENOMEM;
    watching = true;
    return 0;
}
