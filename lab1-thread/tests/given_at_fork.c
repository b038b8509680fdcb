/* The fork handlers of given/at_fork.h. */
#include <string.h>

#include "at_fork.h"
#include "harness.h"

static char calls[8];

static void before(void)
{
    strcat(calls, "b");
}

static void in_parent(void)
{
    strcat(calls, "p");
}

static void in_child(void)
{
    strcat(calls, "c");
}

static void check_calls(void *expected)
{
    CHECK_STR_EQ(calls, expected);
}

TEST(fork_calls_each_handler_once_on_its_side)
{
    struct child_result child;
    weft__at_fork(before, in_parent, in_child);
    weft__at_fork(before, NULL, NULL);
    run_in_child(&child, check_calls, "bbc");
    CHECK_OK(child.status);
    check_calls("bbp");
}
