/* Tasks 1.3 and 1.4: starting, naming, joining and detaching threads. The races are in
 * explore_thread.c. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <weft/thread.h>

#include "side_call.h"
#include "spies.h"

static weft_thread *thread;
static _Atomic pid_t seen_id;
static atomic_bool may_end, has_ended;

static void note_id(void)
{
    seen_id = test_thread_id();
}

static void linger(void *unused)
{
    (void)unused;
    WAIT_UNTIL(may_end);
    has_ended = true;
}

static void end_at_once(void *unused)
{
    (void)unused;
    note_id();
}

static void wait_for_the_end(void)
{
    WAIT_UNTIL(seen_id && !thread_exists(seen_id));
}

static int join_thread(void)
{
    int result = weft_thread_join(thread);
    CHECK(has_ended);
    return result;
}

GRADED_TEST(thread_join_waits_for_the_end, "1.3", 1,
            "Create returns while fn is still running; join sleeps until it has ended.")
{
    side_call joiner;
    CHECK_OK(weft_thread_create(&thread, linger, NULL, NULL));
    side_block(&joiner, join_thread);
    check_does_not_poll(joiner.id);
    may_end = true;
    CHECK_OK(side_finish(&joiner));
}

static void start_late(void)
{
    check_does_not_poll(getpid());
    note_id();
}

GRADED_TEST(thread_create_sleeps_until_the_thread_runs, "1.3", 1,
            "The new thread is slow to start. What makes the creator sleep until then, without "
            "spinning or polling?")
{
    begin_next_thread_with(start_late);
    CHECK_OK(weft_thread_create(&thread, end_at_once, NULL, NULL));
    if (!seen_id)
        FAIL("weft_thread_create returned before the new thread had run");
    CHECK_OK(weft_thread_join(thread));
}

static void check_kernel_name(void *expected)
{
    char name[16];
    CHECK_OK(prctl(PR_GET_NAME, name));
    CHECK_STR_EQ(name, expected);
}

static void check_naming(const char *given, const char *kept, char *in_kernel)
{
    char copy[64];
    weft_thread_options options = {.name = given ? strcpy(copy, given) : NULL};
    CHECK_OK(weft_thread_create(&thread, check_kernel_name, in_kernel, &options));
    strcpy(copy, "overwritten");
    CHECK_STR_EQ(weft_thread_name(thread), kept);
    CHECK_OK(weft_thread_join(thread));
}

GRADED_TEST(thread_names_are_copied_and_cut, "1.3", 2,
            "There are two limits, Weft's and the kernel's. See ERANGE in pthread_setname_np(3).")
{
    check_naming(NULL, "weft", "weft");
    check_naming("", "", "");
    check_naming("100%s", "100%s", "100%s");
    check_naming("abcdefghijklmnop", "abcdefghijklmnop", "abcdefghijklmno");
    check_naming("abcdefghijklmnopqrstuvwxyz012345", "abcdefghijklmnopqrstuvwxyz01234",
                 "abcdefghijklmno");
    check_naming("abcdefghijklmnopqrstuvwxyz0123456789", "abcdefghijklmnopqrstuvwxyz01234",
                 "abcdefghijklmno");
}

struct identity {
    char name[16];
    weft_thread *handle, *self;
};

static pthread_barrier_t all_created;

static void introduce(void *arg)
{
    struct identity *identity = arg;
    pthread_barrier_wait(&all_created);
    identity->self = weft_thread_self();
    CHECK_EQ(weft_thread_id(NULL), test_thread_id());
    CHECK_STR_EQ(weft_thread_name(NULL), identity->name);
    CHECK_PTR_EQ(identity->self, identity->handle);
    CHECK_EQ(weft_thread_id(identity->handle), test_thread_id());
}

GRADED_TEST(thread_knows_itself, "1.3", 2,
            "Each thread needs its own copy of `self`, however many there are.")
{
    static struct identity all[150];
    int count = (int)scaled(sizeof all / sizeof *all, 3);
    CHECK_OK(pthread_barrier_init(&all_created, NULL, (unsigned)count + 1));
    for (int i = 0; i < count; i++) {
        snprintf(all[i].name, sizeof all[i].name, "no%d", i);
        weft_thread_options options = {.name = all[i].name};
        CHECK_OK(weft_thread_create(&all[i].handle, introduce, &all[i], &options));
    }
    CHECK_NULL(weft_thread_self());
    pthread_barrier_wait(&all_created);
    for (int i = 0; i < count; i++) {
        CHECK_OK(weft_thread_join(all[i].handle));
        CHECK_NOT_NULL(all[i].self);
    }
}

static int check_stranger(void)
{
    CHECK_NULL(weft_thread_self());
    CHECK_EQ(weft_thread_id(NULL), test_thread_id());
    CHECK_STR_EQ(weft_thread_name(NULL), "unnamed");
    return 0;
}

GRADED_TEST(thread_calls_work_on_foreign_threads, "1.3", 2,
            "The first thread's id is the process's id. It need not be the first to call you.")
{
    side_run(check_stranger);
    CHECK_EQ(weft_thread_id(NULL), getpid());
    CHECK_STR_EQ(weft_thread_name(NULL), "main");
}

static void check_own_id(void *unused)
{
    (void)unused;
    CHECK_EQ(weft_thread_id(NULL), test_thread_id());
}

static void fork_and_check_id(void *unused)
{
    struct child_result child;
    check_own_id(unused);
    run_in_child(&child, check_own_id, unused);
    CHECK_OK(child.status);
}

GRADED_TEST(thread_id_is_renewed_by_fork, "1.3", 1,
            "In the child of a fork the caller has a new id. The file's fork handler renews "
            "self->id, and no other copy.")
{
    fork_and_check_id(NULL);
    CHECK_OK(weft_thread_create(&thread, fork_and_check_id, NULL, NULL));
    CHECK_OK(weft_thread_join(thread));
}

static void join_self(void *unused)
{
    CHECK_EQ(weft_thread_join(weft_thread_self()), -EDEADLK);
    end_at_once(unused);
}

GRADED_TEST(thread_handle_lives_until_joined, "1.3", 2,
            "Neither a refused join nor the thread's end may free a handle that has an owner.")
{
    CHECK_OK(weft_thread_create(&thread, join_self, NULL, NULL));
    wait_for_the_end();
    CHECK_EQ(weft_thread_id(thread), seen_id);
    CHECK_STR_EQ(weft_thread_name(thread), "weft");
    CHECK_OK(weft_thread_join(thread));
}

static void check_passes_on_the_error_of(const char *call, int error)
{
    weft_thread *made = thread;
    test_note("%s fails", call);
    fault_call(call, 1, error);
    int result = weft_thread_create(&made, end_at_once, NULL, NULL);
    CHECK_EQ(result, fault_clear() ? -error : 0);
    if (result == 0)
        CHECK_OK(weft_thread_join(made));
    else
        CHECK_PTR_EQ(made, thread);
}

GRADED_TEST(thread_create_fails_cleanly, "1.3", 3,
            "On each way out: is the error negative, *out untouched, and everything freed?")
{
    weft_thread *const untouched = (weft_thread *)&seen_id;
    /* What the first call sets up for the whole process may stay. */
    CHECK_OK(weft_thread_create(&thread, end_at_once, NULL, NULL));
    CHECK_OK(weft_thread_join(thread));
    excuse_undestroyed();
    thread = untouched;
    CHECK_EQ(weft_thread_create(NULL, end_at_once, NULL, NULL), -EINVAL);
    CHECK_EQ(weft_thread_create(&thread, NULL, NULL, NULL), -EINVAL);
    check_passes_on_the_error_of("pthread_create", EAGAIN);
    check_passes_on_the_error_of("pthread_create", EPERM);
    check_passes_on_the_error_of("pthread_cond_init", ENOMEM);
    for (unsigned nth = 1;; nth++) {
        CHECK_PTR_EQ(thread, untouched);
        test_note("allocation %u fails", nth);
        fault_alloc(nth);
        int result = weft_thread_create(&thread, end_at_once, NULL, NULL);
        CHECK_EQ(result, fault_clear() ? -ENOMEM : 0);
        if (result == 0)
            break;
    }
    CHECK_OK(weft_thread_join(thread));
    test_note("every thread has been joined");
    check_all_destroyed();
}

static void outlive_handle(void *unused)
{
    linger(unused);
    CHECK_STR_EQ(weft_thread_name(weft_thread_self()), "weft");
    CHECK_EQ(weft_thread_id(weft_thread_self()), test_thread_id());
    note_id();
}

GRADED_TEST(detach_leaves_the_thread_running, "1.4", 2,
            "Detach does not wait, and the thread still uses its handle. Who frees it, and when?")
{
    CHECK_OK(weft_thread_create(&thread, outlive_handle, NULL, NULL));
    CHECK_OK(weft_thread_detach(thread));
    may_end = true;
    wait_for_the_end();
}

GRADED_TEST(detach_frees_a_thread_that_has_ended, "1.4", 2,
            "The thread is gone and cannot free anything now. Whoever lets go last must.")
{
    CHECK_OK(weft_thread_create(&thread, end_at_once, NULL, NULL));
    wait_for_the_end();
    CHECK_OK(weft_thread_detach(thread));
}

static void detach_self(void *unused)
{
    linger(unused);
    CHECK_OK(weft_thread_detach(weft_thread_self()));
    outlive_handle(unused);
}

GRADED_TEST(detach_works_on_the_calling_thread, "1.4", 1,
            "A thread that detaches itself can use weft_thread_self() until it ends.")
{
    CHECK_OK(weft_thread_create(&thread, detach_self, NULL, NULL));
    may_end = true;
    wait_for_the_end();
}

/* The reference does more than the tasks ask. */

static void exit_early(void *unused)
{
    end_at_once(unused);
    pthread_exit(NULL);
}

TEST(thread_may_end_with_pthread_exit)
{
    CHECK_OK(weft_thread_create(&thread, exit_early, NULL, NULL));
    CHECK_OK(weft_thread_join(thread));
    CHECK_NE(seen_id, 0);
}

static pthread_key_t late_key;

static void look_for_self(void *unused)
{
    (void)unused;
    CHECK_NULL(weft_thread_self());
    note_id();
}

static void detach_and_set_the_key(void *value)
{
    CHECK_OK(weft_thread_detach(weft_thread_self()));
    CHECK_OK(pthread_setspecific(late_key, value));
}

TEST(thread_destructors_see_no_freed_handle)
{
    CHECK_OK(pthread_key_create(&late_key, look_for_self));
    CHECK_OK(weft_thread_create(&thread, detach_and_set_the_key, &late_key, NULL));
    wait_for_the_end();
}
