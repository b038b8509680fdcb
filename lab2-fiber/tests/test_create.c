/* Task 2.4: making and destroying fibers, without running them. */
#include "fiber_internal.h"
#include "fibers.h"

static void look_at_main(void *id)
{
    unsigned long allocations = count_allocs();
    weft_fiber *current = weft_fiber_current();
    CHECK_NOT_NULL(current);
    *(uint64_t *)id = weft_fiber_id(current);
    CHECK_PTR_EQ(weft_fiber_main(), current);
    CHECK_EQ(weft_fiber_id(current), *(uint64_t *)id);
    CHECK_NE(weft_fiber_id(current), 0);
    CHECK_STR_EQ(weft_fiber_name(current), "main");
    CHECK_STATE(current, RUNNING);
    CHECK_EQ(weft_fiber_count(), 0);
    CHECK_EQ(count_allocs(), allocations);
}

GRADED_TEST(each_thread_has_a_main_fiber, "2.4", 2,
            "It is set up once for each thread, by whichever call comes first, without allocating.")
{
    uint64_t ids[3];
    look_at_main(&ids[0]);
    on_another_thread(look_at_main, &ids[1]);
    on_another_thread(look_at_main, &ids[2]);
    CHECK(ids[0] != ids[1] && ids[1] != ids[2] && ids[0] != ids[2]);
    test_note("other threads have set up their main fibers");
    CHECK_EQ(weft_fiber_id(weft_fiber_main()), ids[0]);
}

static void check_name_is_kept(const char *name)
{
    weft_fiber *fiber;
    CHECK_OK(weft_fiber_create(&fiber, step, NULL, &(weft_fiber_options){.name = name}));
    CHECK_STR_EQ(weft_fiber_name(fiber), name);
    CHECK_EQ(fiber->stack.size, WEFT_STACK_DEFAULT);
    weft_fiber_destroy(fiber);
}

GRADED_TEST(new_fiber_is_ready, "2.4", 2,
            "Create copies the name, cut to fit, rounds the stack's size, and runs nothing.")
{
    char name[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    weft_fiber *plain = new_fiber(step, "!"), *named, *tiny, *zeroed;
    weft_fiber_options options = {.name = name, .stack_size = 256 * KIB - 1};
    CHECK_OK(weft_fiber_create(&named, step, "!", &options));
    CHECK_OK(weft_fiber_create(&tiny, step, "!", &(weft_fiber_options){.stack_size = 1}));
    CHECK_OK(weft_fiber_create(&zeroed, step, "!", &(weft_fiber_options){0}));
    name[0] = '?';

    CHECK_STATE(plain, READY);
    CHECK_STR_EQ(trail(), "");
    CHECK_PTR_EQ(weft_fiber_current(), weft_fiber_main());
    CHECK_STR_EQ(weft_fiber_name(plain), "fiber");
    CHECK_STR_EQ(weft_fiber_name(zeroed), "fiber");
    CHECK_STR_EQ(weft_fiber_name(named), "abcdefghijklmnopqrstuvwxyz01234");
    CHECK_EQ(plain->stack.size, WEFT_STACK_DEFAULT);
    CHECK_EQ(named->stack.size, 256 * KIB);
    CHECK_EQ(tiny->stack.size, weft__stack_round(1));
    check_guarded(&named->stack);
    CHECK_NE(weft_fiber_id(plain), 0);
    CHECK_NE(weft_fiber_id(plain), weft_fiber_id(named));
    weft_fiber_destroy(plain);
    weft_fiber_destroy(named);
    weft_fiber_destroy(tiny);
    weft_fiber_destroy(zeroed);
    check_name_is_kept("");
    check_name_is_kept("100%s");
}

static void note_ids(void *unused)
{
    (void)unused;
    check_id_is_new(weft_fiber_main());
    for (size_t i = 0; i < scaled(WEFT__ID_BLOCK + 1, 3); i++) {
        weft_fiber *fiber = new_fiber(step, "!");
        check_id_is_new(fiber);
        weft_fiber_destroy(fiber);
    }
}

GRADED_TEST(ids_are_never_used_twice, "2.4", 1,
            "Not on another thread, not after a destroy, and not by a main fiber. "
            "weft__fiber_next_id sees to that.")
{
    note_ids(NULL);
    on_another_thread(note_ids, NULL);
    on_another_thread(note_ids, NULL);
}

static void destroy(void *fiber)
{
    weft_fiber_destroy(fiber);
}

static void create_and_destroy(void *count_before)
{
    weft_fiber *fiber = new_fiber(step, "!");
    CHECK_EQ(weft_fiber_count(), *(size_t *)count_before + 1);
    weft_fiber_destroy(fiber);
}

GRADED_TEST(fibers_are_counted_and_freed, "2.4", 2,
            "There is one count for the process, and any thread may destroy a fiber, whose stack "
            "goes back to the pool.")
{
    weft_fiber_destroy(NULL);
    for (int i = 0; i < 3; i++)
        create_and_destroy(&(size_t){0});
    CHECK_EQ(weft__pages_mapped(), 1);
    weft_fiber *fiber = new_fiber(step, "!");
    on_another_thread(create_and_destroy, &(size_t){1});
    on_another_thread(destroy, fiber);
    CHECK_EQ(weft_fiber_count(), 0);
    CHECK_EQ(weft__pages_mapped(), 0);
}

GRADED_TEST(init_accepts_memory_full_of_rubbish, "2.4", 2,
            "Lab 3 calls init and fini on fibers inside its own structs. Check the arguments "
            "and count the fiber there, set every field that you keep, and free only what init "
            "took.")
{
    weft_fiber fiber;
    memset(&fiber, 0xa5, sizeof fiber);
    CHECK_EQ(weft__fiber_init(&fiber, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(weft__fiber_init(&fiber, step, "!", &(weft_fiber_options){.stack_size = SIZE_MAX}),
             -EINVAL);
    CHECK_OK(weft__fiber_init(&fiber, step, "!", NULL));
    CHECK_STATE(&fiber, READY);
    CHECK_NULL(fiber.resumer);
    CHECK_EQ(fiber.owner, weft_fiber_id(weft_fiber_main()));
    CHECK_STR_EQ(weft_fiber_name(&fiber), "fiber");
    CHECK_EQ(weft_fiber_count(), 1);
    weft__fiber_fini(&fiber);
    CHECK_EQ(weft_fiber_count(), 0);
}

GRADED_TEST(create_fails_cleanly, "2.4", 2,
            "After a failure *out is untouched, the count is unchanged, and nothing is allocated.")
{
    weft_fiber *const untouched = (weft_fiber *)trail();
    weft_fiber *fiber = untouched;
    weft_fiber_options huge = {.stack_size = WEFT_STACK_MAX + 1};
    CHECK_EQ(weft_fiber_create(NULL, step, "!", NULL), -EINVAL);
    CHECK_EQ(weft_fiber_create(&fiber, NULL, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_fiber_create(&fiber, step, "!", &huge), -EINVAL);
    make_guards_fail();
    CHECK_EQ(weft_fiber_create(&fiber, step, "!", NULL), -ENOMEM);
    fault_clear();
    for (unsigned nth = 1; fiber == untouched; nth++) {
        CHECK_EQ(weft_fiber_count(), 0);
        CHECK_EQ(weft__pages_mapped(), 0);
        test_note("allocation %u fails", nth);
        fault_alloc(nth);
        int result = weft_fiber_create(&fiber, step, "!", NULL);
        bool failed = fault_clear();
        CHECK(failed || result == 0);
        CHECK_EQ(result, fiber == untouched ? -ENOMEM : 0);
    }
    weft_fiber_destroy(fiber);
}

static void finalise(void *fiber)
{
    weft__fiber_fini(fiber);
}

static void destroy_from_elsewhere(void *fiber)
{
    on_another_thread(destroy, fiber);
}

GRADED_TEST(destroying_a_running_fiber_aborts, "2.4", 1,
            "Call weft__panic, with the fiber's name and the word \"running\". Lab 3 calls "
            "weft__fiber_fini directly. The state decides, whoever asks.")
{
    check_aborts_as_running(destroy, weft_fiber_main(), "main");
    check_aborts_as_running(finalise, weft_fiber_main(), "main");
    test_note("another thread destroys it");
    check_aborts_as_running(destroy_from_elsewhere, weft_fiber_main(), "main");
}
