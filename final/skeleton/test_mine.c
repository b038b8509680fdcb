/* Your own tests. They earn no points. Run one with `make grade LAB=final TEST=its_name`. */
#include <weft/weft.h>

#include "harness.h"

static char greeting[] = "hello";

static void greet(void *chan)
{
    CHECK_OK(weft_chan_send(chan, greeting));
}

static void be_greeted(void *chan)
{
    void *heard;
    CHECK_OK(weft_go(greet, chan));
    CHECK_OK(weft_chan_recv(chan, &heard));
    CHECK_PTR_EQ(heard, greeting);
}

TEST(my_channel_passes_the_pointer_itself)
{
    weft_chan *chan;
    CHECK_OK(weft_chan_create(&chan, 0));
    CHECK_OK(weft_run(2, be_greeted, chan));
    weft_chan_destroy(chan);
}
