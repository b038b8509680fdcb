// Your own tests. Run one with `make grade LAB=5 TEST=my_empty_pipe_times_out`.
#include <unistd.h>

#include <weft/io.h>

#include "on_scheduler.h"

static void my_task(void *unused)
{
    (void)unused;
    int ends[2];
    CHECK_OK(pipe(ends));
    CHECK_EQ(weft_io_wait(ends[0], WEFT_READ, weft_after(WEFT_MILLISECOND)), -ETIMEDOUT);
    CHECK_OK(weft_io_wait(ends[1], WEFT_WRITE, WEFT_NEVER));
    for (int i = 0; i < 2; i++) {
        weft_io_forget(ends[i]);
        close(ends[i]);
    }
}

TEST(my_empty_pipe_times_out)
{
    run_task(my_task, NULL);
}
