/* Your own tests. They earn no points. Run one with `make grade LAB=6 TEST=its_name`.
 * tests/task_support.h has helpers for sockets and for calls that should park. */
#include <string.h>
#include <unistd.h>

#include <weft/hook.h>

#include "harness.h"

static void nap_then_sign(void *signatures)
{
    CHECK_OK(usleep(1000));
    strcat(signatures, "slow ");
}

static void sign(void *signatures)
{
    strcat(signatures, "quick ");
}

static void start_both(void *signatures)
{
    CHECK_OK(weft_go(nap_then_sign, signatures));
    CHECK_OK(weft_go(sign, signatures));
}

TEST(my_sleeper_is_overtaken)
{
    char signatures[16] = "";
    CHECK_OK(weft_run(1, start_both, signatures));
    CHECK_STR_EQ(signatures, "quick slow ");
}
