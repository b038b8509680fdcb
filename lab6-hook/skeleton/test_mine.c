/* Your own tests. They earn no points. Run one with `make grade LAB=6 TEST=its_name`.
 * tests/task_support.h has helpers for sockets and for calls that should park. */
#include <unistd.h>

#include <weft/hook.h>

#include "harness.h"

static const char *last_to_sign;

static void sleep_then_sign(void *name)
{
    CHECK_OK(usleep(1000));
    last_to_sign = name;
}

static void sign(void *name)
{
    last_to_sign = name;
}

static void start_both(void *unused)
{
    (void)unused;
    CHECK_OK(weft_go(sleep_then_sign, "slow"));
    CHECK_OK(weft_go(sign, "quick"));
}

TEST(my_sleeper_is_overtaken)
{
    CHECK_OK(weft_run(1, start_both, NULL));
    CHECK_STR_EQ(last_to_sign, "slow");
}
