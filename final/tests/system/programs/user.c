/* A user's first program, built as C and as C++. It prints the library's version. */
#include <fcntl.h>
#include <string.h>

#include "handover.h"
#include "waits.h"

static int destroyed;

static void count(void *value)
{
    destroyed += value == &destroyed;
}

/* A destructor runs only if final's policy has replaced lab 3's plain one. */
static void set_local(void *key)
{
    CHECK(weft_local_set(*(weft_local *)key, &destroyed) == 0);
}

/* With 64-bit offsets this calls fcntl64, which must tell Weft what fcntl would. */
static void switch_blocking_off(void *arg)
{
    (void)arg;
    uint16_t port = 0;
    int listener = weft_listen(NULL, &port);
    CHECK(fcntl(listener, F_SETFL, O_NONBLOCK) == 0);
    CHECK(accept(listener, NULL, NULL) == -1);
    close(listener);
}

int main(void)
{
    CHECK(hand_over(by_read) == 0);
    CHECK(hand_over(by_recv) == 0);
    CHECK(hand_over(by_poll) == 0);
    CHECK(weft_run(1, switch_blocking_off, NULL) == 0);

    weft_local key;
    CHECK(weft_local_create(&key, count) == 0);
    CHECK(weft_run(2, set_local, &key) == 0);
    CHECK(destroyed == 1);

    CHECK(strcmp(weft_version(), WEFT_VERSION) == 0);
    puts(weft_version());
    return 0;
}
