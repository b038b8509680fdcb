/* Task 3.7: the wait list. */
#include "scheduler_support.h"

static weft_scheduler *scheduler;
static weft__waitlist list;
static weft__mutex lock;

static struct member {
    char name[2];
    weft_token token;
    int result;
} members[3] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};

/* The way in which every later lab waits on a list. */
static void wait_in_list(void *arg)
{
    struct member *member = arg;
    weft__wait_node *node = &weft__waiter_self()->node;
    node->data = member;
    node->dropped = false;
    weft__lock(&lock);
    member->token = weft_park_prepare();
    weft__waitlist_add(&list, node, member->token);
    weft__unlock(&lock);
    member->result = weft_park("the list");
    weft__waitlist_leave(node, &lock);
    record(member->name);
}

static void park_three_members(void)
{
    scheduler = caller_only();
    for (int i = 0; i < 3; i++)
        CHECK_OK(weft_scheduler_submit(scheduler, 0, wait_in_list, &members[i]));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
}

static void finish(const char *expected)
{
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    CHECK_STR_EQ(trace, expected);
    CHECK(weft__waitlist_is_empty(&list));
    weft_scheduler_destroy(scheduler);
}

GRADED_TEST(waitlist_is_first_come_first_served, "3.7", 1,
            "Claim wins the oldest wait and hands you its node. Delivering is its caller's job.")
{
    park_three_members();
    for (int i = 0; i < 3; i++) {
        weft__wait_node *node = weft__waitlist_claim(&list);
        CHECK_NOT_NULL(node);
        CHECK_PTR_EQ(node->data, &members[i]);
        CHECK(node->claimed);
        CHECK(!node->dropped);
        CHECK_EQ(weft_wake(members[i].token, -1), -ESTALE);
        weft__deliver(node->token.waiter, i);
    }
    CHECK_NULL(weft__waitlist_claim(&list));
    finish("abc");
}

/* Stand-ins for plain threads. Of every five, the last two are still waiting. */
enum {
    CROWD = 1000
};
static weft__thread_waiter crowd[CROWD];
static weft__waitlist next_list;
static size_t next_to_wake;

static bool is_still_waiting(size_t place)
{
    return place % 5 >= 3;
}

/* A waiter that is woken may use its node for another wait at once. */
static void reuse_the_woken_node(void)
{
    while (!is_still_waiting(next_to_wake))
        next_to_wake++;
    crowd[next_to_wake++].waiter.node = (weft__wait_node){.list = &next_list};
}

static void wake_a_crowd(void)
{
    for (size_t i = 0; i < CROWD; i++) {
        weft__waiter *waiter = &crowd[i].waiter;
        CHECK_OK(weft_sem_init(&crowd[i].woken, 0));
        waiter->prepared = true;
        waiter->ticket = is_still_waiting(i);
        weft__waitlist_add(&list, &waiter->node, (weft_token){waiter, 1});
    }
    test_note("a waiter leaves from the middle of a long list");
    weft__waitlist_leave(&crowd[CROWD / 2].waiter.node, &lock);
    CHECK_NULL(crowd[CROWD / 2].waiter.node.list);

    test_note("waking a long list, in which three waits in a row are over");
    wrappers.before_sem_post = reuse_the_woken_node;
    CHECK_EQ(weft__waitlist_wake_all(&list, 0), CROWD / 5 * 2);
    wrappers.before_sem_post = NULL;
    CHECK(weft__waitlist_is_empty(&list));
    for (size_t i = 0; i < CROWD; i++) {
        if (is_still_waiting(i) && crowd[i].waiter.node.list != &next_list)
            FAIL("a node was written after its waiter had been woken");
        weft_sem_destroy(&crowd[i].woken);
    }
}

GRADED_TEST(waitlist_skips_waits_that_are_over, "3.7", 1,
            "A timeout has won the first wait, but its node is still there. Pass it to "
            "weft__node_dropped, keep going, and remember that its owner will call leave.")
{
    park_three_members();
    CHECK_OK(weft_wake(members[0].token, -ETIMEDOUT));
    CHECK_EQ(weft__waitlist_wake_all(&list, 5), 2);
    CHECK(members[0].token.waiter->node.dropped);
    CHECK(weft__waitlist_is_empty(&list));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record, "."));
    finish("abc.");
    CHECK_EQ(members[0].result, -ETIMEDOUT);
    CHECK_EQ(members[1].result, 5);
    CHECK_EQ(members[2].result, 5);
    wake_a_crowd();
}

GRADED_TEST(one_wait_can_be_in_several_lists, "3.7", 1,
            "Only the node through which the wait was won is `claimed`. The others go to "
            "weft__node_dropped, "
            "and leaving must not take them out a second time.")
{
    weft__waitlist other = {0};
    weft__wait_node winner = {0}, loser = {0}, later;
    weft_token token = weft_park_prepare();
    weft__waitlist_add(&list, &winner, token);
    weft__waitlist_add(&other, &loser, token);
    CHECK_EQ(weft__waitlist_wake_all(&list, 1), 1);
    CHECK_NULL(weft__waitlist_claim(&other));
    CHECK(weft__waitlist_is_empty(&other));
    CHECK(!loser.claimed);
    CHECK(loser.dropped);
    CHECK_EQ(weft_park("either list"), 1);

    weft__waitlist_add(&other, &later, weft_park_prepare());
    weft__waitlist_leave(&loser, &lock);
    CHECK_EQ(weft__waitlist_wake_all(&other, 2), 1);
    CHECK_EQ(weft_park("the other list"), 2);
}

GRADED_TEST(a_claimed_node_leaves_without_touching_the_list, "3.7", 1,
            "The waker may have freed the lock. But a node that is used again is not claimed.")
{
    weft__wait_node node;
    weft__waitlist_add(&list, &node, weft_park_prepare());
    CHECK_EQ(weft__waitlist_wake_all(&list, 0), 1);
    CHECK_OK(weft_park("the list"));
    weft__waitlist_leave(&node, NULL);

    weft__waitlist_add(&list, &node, weft_park_prepare());
    weft_park_abandon();
    weft__waitlist_leave(&node, &lock);
    CHECK(weft__waitlist_is_empty(&list));
    CHECK(weft__try_lock(&lock));
}

static atomic_bool leaving, has_left;

static void leave(void *node)
{
    leaving = true;
    weft__waitlist_leave(node, &lock);
    has_left = true;
}

GRADED_TEST(leave_decides_under_the_lock, "3.7", 1,
            "While you wait for the lock, its holder may drop your node and add others.")
{
    weft__wait_node stale, later;
    weft__lock(&lock);
    weft__waitlist_add(&list, &stale, weft_park_prepare());
    weft_park_abandon();
    weft_thread *leaver = start_thread(leave, &stale);
    WAIT_UNTIL(leaving);
    WAIT_UNTIL(has_left || thread_is_asleep(weft_thread_id(leaver)));
    CHECK(!has_left);
    CHECK_NULL(weft__waitlist_claim(&list));
    weft__waitlist_add(&list, &later, weft_park_prepare());
    weft__unlock(&lock);
    CHECK_OK(weft_thread_join(leaver));
    CHECK_EQ(weft__waitlist_wake_all(&list, 0), 1);
    CHECK_OK(weft_park("the list"));
}

static void reuse_once_dropped(void *arg)
{
    weft__wait_node *node = arg;
    WAIT_UNTIL(node->dropped);
    CHECK_NULL(node->list);
    node->link = (weft__link){0};
    node->token = (weft_token){0};
}

GRADED_TEST(
    a_dropped_node_is_its_waiters_again, "3.7", 1,
    "weft__node_dropped is the last thing to do to a node: its waiter may reuse it at once.")
{
    weft__wait_node node = {0};
    weft__waitlist_add(&list, &node, weft_park_prepare());
    weft_park_abandon();
    weft_thread *waiter = start_thread(reuse_once_dropped, &node);
    CHECK_NULL(weft__waitlist_claim(&list));
    CHECK(node.dropped);
    CHECK_OK(weft_thread_join(waiter));
}
