/* Task 6.1: finding libc's functions, and its way of failing. */
#include "task_support.h"

#include <dlfcn.h>
#include <signal.h>

GRADED_TEST(find_gives_the_next_definition, "6.1", 3,
            "The first definition of `close` is Weft's own hook. dlsym(3) has a handle that means "
            "\"the one after mine\", in whichever library that is.")
{
    errno = UNTOUCHED;
    if (weft__libc_find("close") == (void *)close)
        FAIL("that is the hook itself, which would call itself for ever");
    /* The last two are not libc's. */
    const char *names[] = {"close", "read", "getpid", "CU_get_error", "no_such_function"};
    void *found[WEFT__LENGTH(names)];
    for (size_t i = 0; i < WEFT__LENGTH(names); i++)
        found[i] = weft__libc_find(names[i]);
    CHECK_EQ(errno, UNTOUCHED);
    for (size_t i = 0; i < WEFT__LENGTH(names); i++) {
        test_note("looking for %s", names[i]);
        CHECK_PTR_EQ(found[i], dlsym(RTLD_NEXT, names[i]));
    }
}

GRADED_TEST(a_slot_is_filled_once, "6.1", 3,
            "Look the name up only if the slot is empty, and keep the answer in the slot.")
{
    weft__libc_slot slots[] = {{NULL, "getpid"}, {NULL, "close"}};
    for (weft__libc_slot *slot = slots; slot < slots + WEFT__LENGTH(slots); slot++) {
        void *next = dlsym(RTLD_NEXT, slot->name);
        CHECK_PTR_EQ(weft__libc_function(slot), next);
        CHECK_PTR_EQ((void *)slot->function, next);
    }
    test_note("the slot has a function already, as it does under a sanitizer");
    slots[0].function = (void *)getppid;
    CHECK_PTR_EQ(weft__libc_function(&slots[0]), (void *)getppid);
    CHECK_EQ(WEFT__LIBC(getpid)(), getpid());
}

static void ask_for_nothing(void *unused)
{
    (void)unused;
    weft__libc_function(&(weft__libc_slot){NULL, "no_such_function"});
}

GRADED_TEST(a_missing_function_is_named, "6.1", 1,
            "A hook would jump to NULL. Call weft__panic instead, and say which function it was.")
{
    struct child_result result;
    run_in_child(&result, ask_for_nothing, NULL);
    CHECK_EQ(result.signal, SIGABRT);
    CHECK_CONTAINS(result.output, "no_such_function");
}

GRADED_TEST(results_go_both_ways, "6.1", 2,
            "libc fails with -1 and errno, Weft with a negative errno value. 0 is a success, and a "
            "count may need more than 32 bits.")
{
    const ssize_t successes[] = {0, 7, (ssize_t)1 << 31};
    for (size_t i = 0; i < WEFT__LENGTH(successes); i++) {
        errno = EAGAIN;
        CHECK_EQ(weft__result(successes[i]), successes[i]);
        CHECK_EQ(weft__to_libc(successes[i], UNTOUCHED), successes[i]);
        CHECK_EQ(errno, UNTOUCHED);
    }
    errno = EPIPE;
    CHECK_EQ(weft__result(-1), -EPIPE);
    CHECK_ERRNO(weft__to_libc(-EBADF, UNTOUCHED), EBADF);
    CHECK_ERRNO(weft__to_libc(-EPERM, UNTOUCHED), EPERM);
}
