/* Task 2.5: resume and yield. */
#include "three_fibers.h"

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

GRADED_TEST(resume_runs_until_a_yield_or_the_end, "2.5", 3,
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

GRADED_TEST(yield_goes_to_the_latest_resumer, "2.5", 3,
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

GRADED_TEST(resume_refuses_misuse, "2.5", 2,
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
