/* The plumbing in given/: pages, guards and ids. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "fiber_internal.h"
#include "fibers.h"

static bool overlap(const weft__pages *one, const weft__pages *other)
{
    return one->start < other->start + other->size && other->start < one->start + one->size;
}

TEST(pages_never_overlap)
{
    static weft__pages held[200];
    size_t count = 0;
    for (size_t round = 0; round < scaled(2000, 400); round++) {
        weft__pages *pages = &held[test_random_below(WEFT__LENGTH(held))];
        if (pages->start) {
            weft__pages_unmap(pages);
            *pages = (weft__pages){0};
            count--;
        } else {
            CHECK_OK(weft__pages_map(pages, test_random_below(8) ? 64 * KIB : 128 * KIB));
            count++;
            for (size_t i = 0; i < WEFT__LENGTH(held); i++)
                CHECK(&held[i] == pages || !held[i].start || !overlap(&held[i], pages));
        }
        CHECK_EQ(weft__pages_mapped(), count);
    }
    for (size_t i = 0; i < WEFT__LENGTH(held); i++)
        if (held[i].start)
            weft__pages_unmap(&held[i]);
}

TEST(pages_survive_a_failed_munmap)
{
    weft__pages pages;
    CHECK_OK(weft__pages_map(&pages, 40960 * KIB));
    fault_call("munmap", 1, ENOMEM);
    weft__pages_unmap(&pages);
    CHECK_EQ(weft__pages_mapped(), 0);
    CHECK_OK(weft__pages_map(&pages, 40960 * KIB));
    weft__pages_unmap(&pages);
}

TEST(unmapped_stacks_give_their_memory_back)
{
    weft__stack used, neighbour;
    CHECK_OK(weft__stack_map(&used, 64 * KIB));
    CHECK_OK(weft__stack_map(&neighbour, 64 * KIB));
    weft__annotate_stack_alloc(&used);
    memset(used.bottom, 1, used.size);
    weft__annotate_stack_free(&used);
    weft__stack_unmap(&used);
    CHECK_OK(weft__stack_map(&used, 64 * KIB));
    CHECK_EQ(resident_pages(&used), 0);
    check_guarded(&used);
    weft__stack_unmap(&used);
    weft__stack_unmap(&neighbour);
}

static bool advice_is_ignored;

int __real_madvise(void *start, size_t size, int advice);

int __wrap_madvise(void *start, size_t size, int advice)
{
    int error = fault_poll_call("madvise");
    if (error) {
        errno = error;
        return -1;
    }
    return advice_is_ignored ? 0 : __real_madvise(start, size, advice);
}

TEST(guards_hold_where_advice_is_accepted_and_ignored)
{
    advice_is_ignored = true;
    for (int probe_fails = 0; probe_fails < 2; probe_fails++) {
        weft__stack stack;
        if (probe_fails)
            fault_syscall(SYS_pipe2, FAULT_EVERY, EMFILE);
        CHECK_OK(weft__stack_map(&stack, 64 * KIB));
        check_guarded(&stack);
        weft__stack_unmap(&stack);
    }
}

static void fail_to_guard_twice(void *unused)
{
    (void)unused;
    weft_fiber *first = new_fiber(step, ""), *second;
    make_guards_fail();
    for (int i = 0; i < 2; i++)
        CHECK_EQ(weft_fiber_create(&second, step, "", NULL), -ENOMEM);
    finish_fiber(first);
}

TEST(running_out_of_guards_is_explained_once)
{
    struct child_result child;
    run_in_child(&child, fail_to_guard_twice, NULL);
    CHECK_EQ(child.status, 0);
    CHECK_CONTAINS(child.output, "vm.max_map_count");
    CHECK_NULL(strstr(strstr(child.output, "vm.max_map_count") + 1, "vm.max_map_count"));
}

enum {
    IDS_EACH = 2 * WEFT__ID_BLOCK + 1
};

static void take_ids(void *ids)
{
    for (int i = 0; i < IDS_EACH; i++)
        ((uint64_t *)ids)[i] = weft__fiber_next_id();
}

static int compare_ids(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(uint64_t));
}

TEST(ids_are_never_repeated)
{
    static uint64_t ids[3 * IDS_EACH + 1]; /* the last stays 0, which is no id */
    take_ids(ids);
    on_another_thread(take_ids, ids + IDS_EACH);
    take_ids(ids + 2 * IDS_EACH);
    qsort(ids, WEFT__LENGTH(ids), sizeof *ids, compare_ids);
    for (size_t i = 1; i < WEFT__LENGTH(ids); i++)
        CHECK_NE(ids[i - 1], ids[i]);
}

static void switch_to_a_finished_fiber(void *unused)
{
    (void)unused;
    weft_fiber *fiber = new_fiber(step, "");
    CHECK_OK(weft_fiber_resume(fiber));
    weft__fiber_switch(weft_fiber_main(), fiber);
}

TEST(a_finished_fiber_cannot_be_forced_on)
{
    struct child_result child;
    run_in_child(&child, switch_to_a_finished_fiber, NULL);
    CHECK_EQ(child.signal, SIGABRT);
    CHECK_CONTAINS(child.output, "after its end");
}

TEST(the_back_end_has_a_name)
{
    CHECK_GT(strlen(weft_fiber_backend()), 0);
    CHECK_CONTAINS("ucontext x86_64 aarch64", weft_fiber_backend());
}
