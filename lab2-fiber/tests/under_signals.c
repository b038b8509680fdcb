#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "probes.h"

static volatile sig_atomic_t signals;

/* A handler runs on whichever stack is in use, just below the stack pointer. */
static void scribble(int number)
{
    volatile char rubbish[256];
    for (size_t i = 0; i < sizeof rubbish; i++)
        rubbish[i] = (char)number;
    signals++;
}

#if defined(__x86_64__)
static volatile sig_atomic_t is_stepping;

/* A real signal frame has holes, so do the worst that one may, from a stack of our own. While the
 * trap flag is set, SIGTRAP comes again after the next instruction. */
static void overwrite_below_the_stack_pointer(int number, siginfo_t *info, void *context)
{
    (void)info;
    const size_t red_zone = 128, size = 2 * KIB;
    const greg_t trap_flag = 0x100;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    memset((char *)registers[REG_RSP] - red_zone - size, number, size);
    registers[REG_EFL] = (registers[REG_EFL] & ~trap_flag) | (is_stepping ? trap_flag : 0);
}

static void with_a_signal_at_every_instruction(void (*function)(void))
{
    static char handler_stack[64 * KIB];
    if (under_valgrind() || under_asan() || under_emulator())
        return;
    struct sigaction action = {.sa_sigaction = overwrite_below_the_stack_pointer,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    CHECK_OK(
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL));
    CHECK_OK(sigaction(SIGTRAP, &action, NULL));
    test_note("a signal lands after every instruction");
    is_stepping = true;
    raise(SIGTRAP); /* a debugger keeps it, and then there are no steps */
    function();
    function();
    is_stepping = false;
}
#endif

void repeat_under_signals(void (*function)(void))
{
    if (under_tsan())
        test_skip("ThreadSanitizer holds signals back");
    signal(SIGALRM, scribble);
#if defined(__x86_64__)
    with_a_signal_at_every_instruction(function);
#endif
    test_note("a timer's signals land at random");
    for (int sent = 0; sent < (int)scaled(300, 2); sent++) {
        struct itimerval once = {.it_value.tv_usec = 20 + sent % 16};
        CHECK_OK(setitimer(ITIMER_REAL, &once, NULL));
        while (signals == sent)
            function();
    }
}
