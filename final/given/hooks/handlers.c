/* Knowing that a signal handler is running, without asking the kernel. Each handler is installed
 * behind one of Weft's, which marks the thread. The program reads back what it installed. */
#include "libc.h"

#include <setjmp.h>
#include <signal.h>

#include "handlers.h"
#include "interrupt.h"

typedef void (*informed_handler)(int number, siginfo_t *info, void *context);

WEFT__THREAD_LOCAL volatile uintptr_t weft__handler_frame;

/* Two tables, so that a signal that comes during a change never calls one kind as the other. */
static _Atomic(informed_handler) handlers[2][NSIG];

bool weft__still_in_handler(void)
{
    if ((uintptr_t)__builtin_frame_address(0) > weft__handler_frame)
        weft__handler_frame = 0;
    return weft__handler_frame != 0;
}

/* The kernel passes three arguments to every handler, and some use them without SA_SIGINFO. */
static void run_marked(informed_handler handler, int number, siginfo_t *info, void *context)
{
    uintptr_t outer = weft__handler_frame;

    weft__handler_frame = (uintptr_t)__builtin_frame_address(0);
    handler(number, info, context);
    weft__on_signal(number);
    weft__handler_frame = outer;
}

static void run_plain(int number, siginfo_t *info, void *context)
{
    run_marked(handlers[false][number], number, info, context);
}

static void run_informed(int number, siginfo_t *info, void *context)
{
    run_marked(handlers[true][number], number, info, context);
}

static bool needs_wrapping(const struct sigaction *action)
{
    return action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           action->sa_sigaction != run_plain && action->sa_sigaction != run_informed;
}

WEFT__HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number <= 0 || number >= NSIG)
        return WEFT__LIBC(sigaction)(number, action, old);
    informed_handler plain = handlers[false][number], informed = handlers[true][number];
    struct sigaction wrapped;
    if (needs_wrapping(action)) {
        bool wants_info = action->sa_flags & SA_SIGINFO;
        handlers[wants_info][number] = action->sa_sigaction;
        wrapped = *action;
        wrapped.sa_sigaction = wants_info ? run_informed : run_plain;
        action = &wrapped;
    }
    int result = WEFT__LIBC(sigaction)(number, action, old);
    if (result == 0 && old && old->sa_sigaction == run_plain)
        old->sa_sigaction = plain;
    else if (result == 0 && old && old->sa_sigaction == run_informed)
        old->sa_sigaction = informed;
    return result;
}

bool weft__has_programs_handler(int number)
{
    struct sigaction now;
    return WEFT__LIBC(sigaction)(number, NULL, &now) == 0 &&
           (now.sa_sigaction == run_plain || now.sa_sigaction == run_informed);
}

/* libc's signal bypasses the hook above, and only it knows which flags it would use. So it installs
 * the handler, which is then read back and wrapped. */
static sighandler_t install(sighandler_t (*libcs)(int, sighandler_t), int number,
                            sighandler_t handler)
{
    struct sigaction before, now;
    if (sigaction(number, NULL, &before) || libcs(number, handler) == SIG_ERR)
        return SIG_ERR;
    if (sigaction(number, NULL, &now) == 0 && needs_wrapping(&now))
        sigaction(number, &now, NULL);
    return before.sa_handler;
}

WEFT__HOOK sighandler_t signal(int number, sighandler_t handler)
{
    return install(WEFT__LIBC(signal), number, handler);
}

/* What `signal` means in a program that is compiled as strict ISO C. */
WEFT__HOOK sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return install(WEFT__LIBC(__sysv_signal), number, handler);
}

WEFT__HOOK sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return __sysv_signal(number, handler);
}

/* A jump in a handler is taken to leave it. */
#define JUMP_HOOK(name)                                \
    WEFT__HOOK void name(sigjmp_buf target, int value) \
    {                                                  \
        weft__handler_frame = 0;                       \
        WEFT__LIBC(name)(target, value);               \
        __builtin_unreachable();                       \
    }

JUMP_HOOK(longjmp)
JUMP_HOOK(_longjmp)
JUMP_HOOK(siglongjmp)
JUMP_HOOK(__longjmp_chk)
