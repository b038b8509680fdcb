/* Your own tests. They earn no points. Run one with `make grade LAB=3 TEST=its_name`. */
#include "harness.h"
#include "runq.h"

TEST(my_queue_can_be_refilled)
{
    weft__runq *queue = weft__runq_create();
    weft__job job = {0};
    CHECK_NOT_NULL(queue);
    for (int round = 0; round < 2; round++) {
        weft__runq_push_remote(queue, &job);
        CHECK_PTR_EQ(weft__runq_pop(queue), &job);
        CHECK(weft__runq_is_empty(queue));
    }
    weft__runq_destroy(queue);
}
