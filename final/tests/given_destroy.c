/* An object may be destroyed before a waiter whose wait had already ended has run. Valgrind and
 * AddressSanitizer are what would fail these. */
#include "given_support.h"

TEST_ON(1, a_channel_may_go_before_its_cancelled_receiver_runs)
{
    weft_chan *chan = chan_of(0);
    weft_task *receiver = parked(SPAWN(receive_from, chan));
    weft_cancel(receiver);
    CHECK_OK(weft_chan_close(chan));
    weft_chan_destroy(chan);
    CHECK_EQ(joined(receiver), -ECANCELED);
}

TASK(wait_for_group)
{
    return boxed(weft_waitgroup_wait(arg));
}

TEST_ON(1, a_wait_group_may_go_before_its_cancelled_waiter_runs)
{
    weft_waitgroup *group;
    CHECK_OK(weft_waitgroup_create(&group));
    CHECK_OK(weft_waitgroup_add(group, 1));
    weft_task *waiter = parked(SPAWN(wait_for_group, group));
    weft_cancel(waiter);
    CHECK_OK(weft_waitgroup_done(group));
    weft_waitgroup_destroy(group);
    CHECK_EQ(joined(waiter), -ECANCELED);
}
