/* What a program sees when a fiber runs out of stack, or faults for another reason. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fibers.h"

enum {
    HANDLER_STATUS = 42
};

static const char message[] = "stack overflow in fiber \"deep\"";
static volatile bool for_ever = true;
static bool yields;
static struct sigaction own_action;

/* With `yields`, the deepest point at each level is the switch, so that is what overflows. */
__attribute__((noinline)) static void descend(void *unused)
{
    if (yields)
        weft_fiber_yield();
    if (for_ever)
        descend(unused);
    for_ever = true; /* so that the call cannot become a jump */
}

static void run_deep(void *function)
{
    weft_fiber *fiber;
    weft_fiber_options options = {.name = "deep", .stack_size = 32 * KIB};
    if (own_action.sa_handler != SIG_DFL)
        CHECK_OK(sigaction(SIGSEGV, &own_action, NULL));
    CHECK_OK(weft_fiber_create(&fiber, (weft_fn)function, NULL, &options));
    while (weft_fiber_resume(fiber) == 0)
        continue;
}

static struct child_result child;

static void run_child(weft_fn function, weft_fn fiber_function)
{
    if (under_valgrind() || under_tsan())
        test_skip("this tool handles faults in its own way");
    run_in_child(&child, function, (void *)fiber_function);
}

static void check_dies_of_overflow(weft_fn function)
{
    run_child(function, descend);
    CHECK_CONTAINS(child.output, message);
    CHECK_EQ(child.signal, SIGSEGV);
}

GRADED_TEST(overflow_names_the_fiber, "2.5", 2,
            "The given handler needs the stack from weft__fiber_attach_stack, and every switch "
            "made by weft__fiber_switch.")
{
    check_dies_of_overflow(run_deep);
    test_note("the stack runs out inside a switch");
    yields = true;
    check_dies_of_overflow(run_deep);
}

TEST(overflow_is_caught_by_mprotect_guards)
{
    fault_call("madvise", FAULT_EVERY, EINVAL);
    check_dies_of_overflow(run_deep);
}

static void run_deep_on_a_thread(void *function)
{
    weft_fiber_destroy(new_fiber(step, ""));
    on_another_thread(run_deep, function);
}

TEST(overflow_is_reported_on_every_thread)
{
    check_dies_of_overflow(run_deep_on_a_thread);
}

static void exit_plainly(int number)
{
    _exit(number == SIGSEGV ? HANDLER_STATUS : 1);
}

static void exit_with_information(int number, siginfo_t *info, void *context)
{
    exit_plainly(info->si_addr && context ? number : 0);
}

TEST(overflow_goes_on_to_the_programs_handler)
{
    const struct sigaction actions[] = {
        {.sa_handler = exit_plainly},
        {.sa_sigaction = exit_with_information, .sa_flags = SA_SIGINFO},
    };
    for (int i = 0; i < 2; i++) {
        own_action = actions[i];
        run_child(run_deep, descend);
        CHECK_CONTAINS(child.output, message);
        CHECK_EQ(child.status, HANDLER_STATUS);
    }
}

static void say_so(int number)
{
    (void)number;
    syscall(SYS_write, STDERR_FILENO, "own handler\n", 12);
}

TEST(overflow_kills_after_a_one_shot_handler)
{
    own_action = (struct sigaction){.sa_handler = say_so, .sa_flags = SA_RESETHAND};
    check_dies_of_overflow(run_deep);
    CHECK_CONTAINS(child.output, "own handler");
}

TEST(overflow_cannot_be_ignored)
{
    own_action.sa_handler = SIG_IGN;
    check_dies_of_overflow(run_deep);
}

static void fault_elsewhere(void *unused)
{
    (void)unused;
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
}

static void raise_the_signal(void *unused)
{
    (void)unused;
    raise(SIGSEGV);
}

TEST(other_faults_are_not_called_overflows)
{
    const weft_fn causes[] = {fault_elsewhere, raise_the_signal};
    for (int i = 0; i < 2; i++) {
        run_child(run_deep, causes[i]);
        CHECK_EQ(child.signal, SIGSEGV);
        CHECK_NULL(strstr(child.output, "overflow"));
    }
    own_action.sa_handler = SIG_IGN;
    run_child(run_deep, raise_the_signal);
    CHECK_EQ(child.status, 0);
}

static void keep_own_signal_stack(void *unused)
{
    (void)unused;
    static char memory[64 * KIB];
    stack_t now;
    CHECK_OK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL));
    finish_fiber(new_fiber(step, ""));
    CHECK_OK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &now));
    CHECK_PTR_EQ(now.ss_sp, memory);
}

TEST(the_programs_signal_stack_is_kept)
{
    on_another_thread(keep_own_signal_stack, NULL);
}

TEST(no_fiber_without_a_stack_for_the_handler)
{
    const char *calls[] = {"pthread_setspecific", "mmap", "mprotect", "sigaltstack"};
    for (int i = 0; i < 4; i++) {
        weft_fiber *fiber;
        test_note("%s fails", calls[i]);
        fault_call(calls[i], FAULT_EVERY, ENOMEM);
        CHECK_EQ(weft_fiber_create(&fiber, step, "", NULL), -ENOMEM);
        fault_clear();
    }
    finish_fiber(new_fiber(step, ""));
}
