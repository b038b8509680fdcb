// For the real library: tasks that nobody will wake.
#include "harness.h"

#include <weft/park.h>
#include <weft/scheduler.h>

static void await_letter(void *unused)
{
    (void)unused;
    weft_park_prepare();
    CHECK_OK(weft_park("a letter"));
}

GRADED_TEST(parks_for_good, "3.6", 1, "A hint.")
{
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = 2}));
    for (int i = 0; i < 3; i++)
        CHECK_OK(weft_scheduler_submit(scheduler, 0, await_letter, NULL));
    weft_scheduler_destroy(scheduler);
}
