/* Tasks 2.5 to 2.7: resume and yield, transfer, and reset. */
#include <fenv.h>

#include "fiber_internal.h"
#include "fibers.h"

static weft_fiber *a, *b, *c;

static void check_self(void *unused)
{
    (void)unused;
    for (int i = 0; i < 2; i++) {
        CHECK_PTR_EQ(weft_fiber_current(), a);
        CHECK_PTR_NE(weft_fiber_main(), a);
        CHECK_STATE(a, RUNNING);
        CHECK_STATE(weft_fiber_main(), RUNNING);
        check_alignment();
        step("a");
        check_registers_across(weft_fiber_yield, 100 + i);
    }
}

static void resume_a(void)
{
    CHECK_OK(weft_fiber_resume(a));
}

GRADED_TEST(resume_runs_until_a_yield_or_the_end, "2.5", 4,
            "Set the states before the switch: the next thing to run is the other fiber.")
{
    a = new_fiber(check_self, NULL);
    for (int i = 0; i < 2; i++) {
        check_registers_across(resume_a, i);
        step("-");
        CHECK_STATE(a, READY);
        CHECK_PTR_EQ(weft_fiber_current(), weft_fiber_main());
    }
    finish_fiber(a);
    CHECK_STR_EQ(trail(), "a-a-");
}

static void resume_b_once(void *unused)
{
    (void)unused;
    CHECK_OK(weft_fiber_resume(b));
    CHECK_PTR_EQ(weft_fiber_current(), a);
    step_twice("a");
}

static void step_four_times(void *text)
{
    step_twice(text);
    weft_fiber_yield();
    step_twice(text);
}

GRADED_TEST(yield_goes_to_the_latest_resumer, "2.5", 4,
            "The resumer is whoever resumed the fiber this time: not main, and not its creator.")
{
    a = new_fiber(resume_b_once, NULL);
    b = new_fiber(step_four_times, "b");
    resume_a();
    CHECK_STR_EQ(trail(), "ba");
    CHECK_OK(weft_fiber_resume(b));
    CHECK_STR_EQ(trail(), "bab");
    finish_fiber(a);
    CHECK_OK(weft_fiber_resume(b));

    test_note("b ends inside a resume made by another fiber");
    a = new_fiber(resume_b_once, NULL);
    resume_a();
    CHECK_STR_EQ(trail(), "bababba");
    CHECK_STATE(b, TERM);
    CHECK_NULL(b->resumer);

    test_note("a suspended fiber and a finished one are destroyed");
    CHECK_EQ(weft_fiber_count(), 2);
    weft_fiber_destroy(a);
    weft_fiber_destroy(b);
    CHECK_EQ(weft_fiber_count(), 0);
    CHECK_STR_EQ(trail(), "bababba");
}

static void run_a_fiber(void *text)
{
    weft_fiber *fiber = new_fiber(step_twice, text);
    CHECK_OK(weft_fiber_resume(fiber));
    finish_fiber(fiber);
}

static size_t depth, deepest;

static void nest(void *unused)
{
    weft_fiber *self = weft_fiber_current();
    if (++depth < deepest) {
        weft_fiber *inner = new_fiber(nest, unused);
        CHECK_OK(weft_fiber_resume(inner));
        CHECK_STATE(inner, READY);
        weft_fiber_destroy(inner);
    } else {
        a = new_fiber(step, "a");
        on_another_thread(run_a_fiber, "t");
    }
    CHECK_PTR_EQ(weft_fiber_current(), self);
    depth--;
    weft_fiber_yield();
}

GRADED_TEST(fibers_nest_to_any_depth, "2.5", 1,
            "A fiber belongs to the thread that made it, not to the fiber that did. Keep the chain "
            "of resumers in the fibers: it has no limit, and each thread has its own.")
{
    deepest = scaled(1100, 4);
    nest(NULL);
    CHECK_EQ(depth, 0);
    finish_fiber(a);
    CHECK_STR_EQ(trail(), "tta");
}

static void destroy_a(void *unused)
{
    (void)unused;
    weft_fiber_destroy(a);
}

static void run_as_a(void *function)
{
    CHECK_OK(weft_fiber_create(&a, (weft_fn)function, NULL, &(weft_fiber_options){.name = "anna"}));
    b = new_fiber(destroy_a, NULL);
    resume_a();
}

GRADED_TEST(no_fiber_in_the_chain_can_be_destroyed, "2.5", 1,
            "A fiber that waits inside resume is RUNNING too, and weft__fiber_fini must refuse it.")
{
    test_note("a fiber destroys itself");
    check_aborts_as_running(run_as_a, (void *)destroy_a, "anna");
    test_note("a fiber destroys its resumer");
    check_aborts_as_running(run_as_a, (void *)resume_b_once, "anna");
}

static int scheduler_yields;

static void count_scheduler_yield(void)
{
    scheduler_yields++;
}

/* Lab 3 runs a fiber by a bare switch, so that it has no resumer. */
static void enter_a_by_hand(void)
{
    a->state = WEFT_FIBER_RUNNING;
    weft__fiber_switch(weft_fiber_main(), a);
}

static void leave_a_by_hand(void)
{
    a->state = WEFT_FIBER_READY;
    weft__fiber_switch(a, weft_fiber_main());
}

static void switch_back_by_hand(void *unused)
{
    (void)unused;
    weft_fiber_yield();
    weft_fiber_yield();
    CHECK_STATE(a, RUNNING);
    leave_a_by_hand();
}

static void yield_first_of_all(void *unused)
{
    (void)unused;
    weft__fibers.yield_to_scheduler = count_scheduler_yield;
    weft_fiber_yield();
}

GRADED_TEST(yield_without_a_resumer_returns, "2.5", 2,
            "The thread may have no current fiber yet. Lab 3 needs the call of "
            "weft__fiber_yield_without_resumer, and needs a suspended fiber's resumer to be NULL.")
{
    weft_fiber_yield();
    weft__fibers.yield_to_scheduler = count_scheduler_yield;
    a = new_fiber(switch_back_by_hand, NULL);
    resume_a();
    weft_fiber_yield();
    CHECK_EQ(scheduler_yields, 1);
    CHECK_STATE(weft_fiber_main(), RUNNING);
    CHECK_NULL(a->resumer);

    test_note("the fiber is run as lab 3 will run it, by a bare switch");
    enter_a_by_hand();
    CHECK_EQ(scheduler_yields, 2);
    weft_fiber_destroy(a);

    test_note("the thread has no current fiber yet");
    on_another_thread(yield_first_of_all, NULL);
    CHECK_EQ(scheduler_yields, 3);
}

static void resume_the_chain(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_fiber_resume(weft_fiber_current()), -EBUSY);
    CHECK_EQ(weft_fiber_resume(a), -EBUSY);
    CHECK_EQ(weft_fiber_resume(weft_fiber_main()), -EBUSY);
}

static void resume_from_elsewhere(void *fiber)
{
    CHECK_EQ(weft_fiber_resume(fiber), -EPERM);
    weft_fiber_main();
    CHECK_EQ(weft_fiber_resume(fiber), -EPERM);
}

static void create_c(void *unused)
{
    (void)unused;
    c = new_fiber(step, "c");
}

GRADED_TEST(resume_refuses_misuse, "2.5", 3,
            "Check the owner before the state. A fiber that waits inside resume is still RUNNING.")
{
    CHECK_EQ(weft_fiber_resume(NULL), -EINVAL);
    a = new_fiber(resume_b_once, NULL);
    b = new_fiber(resume_the_chain, NULL);
    on_another_thread(resume_from_elsewhere, a);
    resume_a();
    CHECK_EQ(weft_fiber_resume(b), -ESRCH);
    CHECK_NULL(b->resumer);
    CHECK_STATE(b, TERM);
    on_another_thread(resume_from_elsewhere, b);
    on_another_thread(resume_from_elsewhere, weft_fiber_main());
    finish_fiber(a);
    weft_fiber_destroy(b);

    test_note("the fiber's thread has ended, and a new one has the same thread-local addresses");
    on_another_thread(create_c, NULL);
    on_another_thread(resume_from_elsewhere, c);
    weft_fiber_destroy(c);
}

static void keep_errno_and_rounding(void *unused)
{
    (void)unused;
    CHECK_EQ(errno, 0);
    check_rounding(FE_TONEAREST);
    fesetround(FE_UPWARD);
    errno = EDOM;
    weft_fiber_yield();
    CHECK_EQ(errno, EDOM);
    check_rounding(FE_UPWARD);
}

static void run_a_beside_other_settings(void)
{
    fesetround(FE_DOWNWARD);
    for (int i = 0; i < 2; i++) {
        errno = ERANGE;
        resume_a();
        CHECK_EQ(errno, ERANGE);
        check_rounding(FE_DOWNWARD);
    }
    fesetround(FE_TONEAREST);
    CHECK_STATE(a, TERM);
}

GRADED_TEST(errno_and_rounding_belong_to_the_fiber, "2.5", 2,
            "weft__fiber_switch looks after both, if every switch goes through it.")
{
    a = new_fiber(keep_errno_and_rounding, NULL);
    run_a_beside_other_settings();
    weft_fiber_destroy(a);
}

static void fill_a_quarter(void *unused)
{
    (void)unused;
    weft_fiber_yield();
    volatile char frame[1024 * KIB];
    for (size_t i = sizeof frame; i > 0; i -= KIB)
        frame[i - 1] = 1;
}

GRADED_TEST(fiber_pays_only_for_the_stack_it_touches, "2.5", 1,
            "The whole size must be usable, and nothing should clear or fill it beforehand.")
{
    size_t page = weft__page_size();
    weft_fiber_options options = {.stack_size = 4096 * KIB};
    CHECK_OK(weft_fiber_create(&a, fill_a_quarter, NULL, &options));
    CHECK_LE(resident_pages(&a->stack) * page, 128 * KIB);
    resume_a();
    resume_a();
    CHECK_GE(resident_pages(&a->stack) * page, 1024 * KIB);
    CHECK_LE(resident_pages(&a->stack) * page, 1280 * KIB);
    weft_fiber_destroy(a);
}

static void transfer_to_b(void *unused)
{
    (void)unused;
    step("a");
    CHECK_OK(weft_fiber_transfer(b));
    CHECK_PTR_EQ(weft_fiber_current(), a);
    CHECK_STATE(a, RUNNING);
    step("A");
}

GRADED_TEST(transfer_hands_over_the_resumer, "2.6", 2,
            "When the target yields, the caller's resumer goes on. The caller stays suspended.")
{
    a = new_fiber(transfer_to_b, NULL);
    b = new_fiber(step_twice, "b");
    resume_a();
    CHECK_STR_EQ(trail(), "ab");
    CHECK_STATE(a, READY);
    CHECK_STATE(b, READY);
    CHECK_NULL(a->resumer);
    finish_fiber(a);
    finish_fiber(b);
    CHECK_STR_EQ(trail(), "abAb");
}

static void resume_a_and_step(void *text)
{
    resume_a();
    step(text);
}

GRADED_TEST(transfer_works_below_another_fiber, "2.6", 2,
            "The resumer that is handed over need not be the main fiber.")
{
    a = new_fiber(transfer_to_b, NULL);
    b = new_fiber(step, "b");
    finish_fiber(new_fiber(resume_a_and_step, "c"));
    CHECK_STR_EQ(trail(), "abc");
    CHECK_STATE(b, TERM);
    weft_fiber_destroy(b);
    finish_fiber(a);
}

static void destroy_a_and_yield(void *unused)
{
    CHECK_PTR_EQ(weft__fibers.previous, a);
    destroy_a(unused);
    weft_fiber_yield();
}

GRADED_TEST(transfer_leaves_the_caller_behind, "2.6", 1,
            "The target comes straight from the caller, and may destroy it. So when resume "
            "returns, the fiber that it resumed may be gone.")
{
    a = new_fiber(transfer_to_b, NULL);
    b = new_fiber(destroy_a_and_yield, NULL);
    resume_a();
    finish_fiber(b);
    CHECK_STR_EQ(trail(), "a");
}

static int passes;

static void pass_to(void *other)
{
    while (passes < 1000) {
        passes++;
        CHECK_STATE(weft_fiber_current(), RUNNING);
        CHECK_OK(weft_fiber_transfer(*(weft_fiber **)other));
    }
}

GRADED_TEST(
    transfer_can_go_round_for_ever, "2.6", 2,
    "Transfer does not nest as resume does: the caller becomes READY, so it can be a target.")
{
    a = new_fiber(pass_to, &b);
    b = new_fiber(pass_to, &a);
    resume_a();
    CHECK_EQ(passes, 1000);
    CHECK_STATE(a, TERM);
    weft_fiber_destroy(a);
    finish_fiber(b);
}

static void transfer_wrongly(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_fiber_transfer(NULL), -EINVAL);
    CHECK_EQ(weft_fiber_transfer(a), -EBUSY);
    CHECK_EQ(weft_fiber_transfer(weft_fiber_main()), -EBUSY);
    CHECK_EQ(weft_fiber_transfer(b), -ESRCH);
    CHECK_EQ(weft_fiber_transfer(c), -EPERM);
    CHECK_STATE(a, RUNNING);
}

static void transfer_from_elsewhere(void *fiber)
{
    CHECK_EQ(weft_fiber_transfer(fiber), -EPERM);
}

static void transfer_without_a_resumer(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_fiber_transfer(b), -ENOTSUP);
    leave_a_by_hand();
}

GRADED_TEST(transfer_refuses_misuse, "2.6", 2,
            "Make every check before you change anything, and resume's checks first. Main is not "
            "the only fiber that nobody resumed.")
{
    on_another_thread(create_c, NULL);
    a = new_fiber(transfer_without_a_resumer, NULL);
    b = new_fiber(step, "b");
    enter_a_by_hand();
    weft_fiber_destroy(a);
    on_another_thread(transfer_from_elsewhere, b);
    CHECK_EQ(weft_fiber_transfer(b), -ENOTSUP);
    CHECK_STATE(weft_fiber_main(), RUNNING);
    CHECK_OK(weft_fiber_resume(b));

    test_note("the main fiber makes transfers that resume would refuse too");
    CHECK_EQ(weft_fiber_transfer(NULL), -EINVAL);
    CHECK_EQ(weft_fiber_transfer(weft_fiber_main()), -EBUSY);
    CHECK_EQ(weft_fiber_transfer(b), -ESRCH);

    test_note("a fiber that was resumed makes them");
    a = new_fiber(transfer_wrongly, NULL);
    finish_fiber(a);
    weft_fiber_destroy(b);
    weft_fiber_destroy(c);
}

static void check_null(void *arg)
{
    CHECK_NULL(arg);
}

static void reset_a(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_fiber_reset(weft_fiber_current(), step, "!"), -EBUSY);
    CHECK_OK(weft_fiber_reset(a, check_null, NULL));
}

GRADED_TEST(reset_can_be_called_by_any_fiber, "2.7", 1,
            "The owner is a thread, whichever of its fibers asks. The new id is one that no fiber "
            "has had, and NULL is an argument like any other.")
{
    a = new_fiber(step, "a");
    check_id_is_new(a);
    for (int i = 0; i < 3; i++) {
        resume_a();
        b = new_fiber(reset_a, NULL);
        check_id_is_new(b);
        finish_fiber(b);
        check_id_is_new(a);
    }
    finish_fiber(a);
    CHECK_STR_EQ(trail(), "a");
}

GRADED_TEST(reset_runs_a_new_function, "2.7", 2,
            "The fiber gets a new id, function and argument, and keeps its name and its stack, "
            "which needs no clearing.")
{
    weft_fiber_options options = {.name = "again", .stack_size = 1024 * KIB};
    CHECK_OK(weft_fiber_create(&a, step, "1", &options));
    resume_a();
    uint64_t first_id = weft_fiber_id(a);
    CHECK_OK(weft_fiber_reset(a, step_twice, "2"));
    CHECK_STATE(a, READY);
    CHECK_NE(weft_fiber_id(a), first_id);
    CHECK_STR_EQ(weft_fiber_name(a), "again");
    CHECK_LE(resident_pages(&a->stack) * weft__page_size(), 256 * KIB);
    resume_a();
    finish_fiber(a);
    CHECK_STR_EQ(trail(), "122");
}

GRADED_TEST(
    reset_takes_nothing_new, "2.7", 2,
    "Reset allocates nothing and does not go to the pool, which may be full. The count stays.")
{
    a = new_fiber(step, "");
    weft__stack others[WEFT__STACK_POOL_SIZE];
    for (int i = 0; i < WEFT__STACK_POOL_SIZE; i++)
        CHECK_OK(weft__stack_map(&others[i], WEFT_STACK_DEFAULT));
    for (int i = 0; i < WEFT__STACK_POOL_SIZE; i++)
        weft__stack_release(&others[i]);
    char *bottom = a->stack.bottom;
    unsigned long allocations = count_allocs();
    for (int i = 0; i < 20; i++) {
        resume_a();
        CHECK_OK(weft_fiber_reset(a, step, ""));
        CHECK_PTR_EQ(a->stack.bottom, bottom);
    }
    CHECK_EQ(count_allocs(), allocations);
    CHECK_EQ(weft_fiber_count(), 1);
    weft_fiber_destroy(a);
}

GRADED_TEST(reset_forgets_the_last_run, "2.7", 1,
            "Like a new fiber, it starts with errno 0 and its caller's rounding mode.")
{
    a = new_fiber(keep_errno_and_rounding, NULL);
    run_a_beside_other_settings();
    CHECK_OK(weft_fiber_reset(a, keep_errno_and_rounding, NULL));
    run_a_beside_other_settings();
    weft_fiber_destroy(a);
}

static void reset_from_elsewhere(void *fiber)
{
    CHECK_EQ(weft_fiber_reset(fiber, step, "!"), -EPERM);
}

GRADED_TEST(reset_refuses_misuse, "2.7", 1,
            "Only its own thread may reset a fiber, and only once it has finished. Check the "
            "owner first.")
{
    a = new_fiber(step_twice, "a");
    CHECK_EQ(weft_fiber_reset(NULL, step, "!"), -EINVAL);
    CHECK_EQ(weft_fiber_reset(weft_fiber_main(), step, "!"), -EBUSY);
    for (int i = 0; i < 2; i++) {
        CHECK_EQ(weft_fiber_reset(a, step, "!"), -EBUSY);
        on_another_thread(reset_from_elsewhere, a);
        resume_a();
    }
    CHECK_EQ(weft_fiber_reset(a, NULL, NULL), -EINVAL);
    on_another_thread(reset_from_elsewhere, a);
    CHECK_STATE(a, TERM);
    CHECK_STR_EQ(trail(), "aa");
    weft_fiber_destroy(a);
}
