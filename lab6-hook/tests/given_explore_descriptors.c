/* The given close and socket: one worker closes a descriptor while another opens one, or waits for
 * it. */
#include "explore_support.h"

static pair old;

static void wait_for_the_old(int worker)
{
    (void)worker;
    CHECK_EQ(weft_io_wait(old.ours, WEFT_READ, WEFT_NEVER), -EBADF);
}

static void close_the_old(int worker)
{
    (void)worker;
    let_the_others_park();
    CHECK_OK(close(old.ours));
}

/* The new socket gets the old one's number, unless the other worker's does. */
static void open_a_new_one_and_wait(int worker)
{
    if (worker == 0)
        let_the_others_park();
    else
        WAIT_UNTIL(WEFT__SYSCALL(SYS_fcntl, old.ours, F_GETFD) == -EBADF);
    int fd = socket(AF_UNIX, SOCK_DGRAM | (worker ? SOCK_NONBLOCK : 0), 0);
    CHECK_EQ(WEFT__SYSCALL(SYS_fcntl, fd, F_GETFL) & O_NONBLOCK, worker ? O_NONBLOCK : 0);
    if (weft_io_wait(fd, WEFT_READ, weft_after(60 * WEFT_SECOND)) != -ETIMEDOUT)
        FAIL("the wait for a new socket has ended, though nobody has closed that socket");
    CHECK_OK(close(fd));
}

EXPLORED_TEST(given_close_spares_the_numbers_next_owner, .schedules = 200)
{
    old = open_pair(SOCK_STREAM);
    run_on_two_workers(by_chance() ? ROLES(wait_for_the_old, close_the_old)
                                   : ROLES(close_the_old, open_a_new_one_and_wait),
                       ROLES(wait_for_the_old, open_a_new_one_and_wait));
    CHECK_OK(close(old.peer));
}
