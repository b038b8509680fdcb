/* Your own tests, which run on both back ends, once you have written the second.
 * This one passes once task 2.5 is done. */
#include <weft/fiber.h>

#include "harness.h"

static void count_up(void *counter)
{
    for (;;) {
        ++*(int *)counter;
        weft_fiber_yield();
    }
}

TEST(my_fiber_counts_once_for_each_resume)
{
    int counter = 0;
    weft_fiber *fiber;
    CHECK_OK(weft_fiber_create(&fiber, count_up, &counter, NULL));
    CHECK_OK(weft_fiber_resume(fiber));
    CHECK_OK(weft_fiber_resume(fiber));
    CHECK_EQ(counter, 2);
    weft_fiber_destroy(fiber);
}
