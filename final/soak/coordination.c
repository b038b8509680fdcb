/* Scenarios for channels, locks, park and wake, and the helper threads. */
#include "soak.h"

enum {
    CREW = 4,
    STEPS = 40
};

/* Runs CREW tasks of each kind. Any but the first `second` may be cancelled, so that one is always
 * there to finish the work. Returns when the `first` kind have ended. */
static void run_crews(void *shared, weft_task_fn first, weft_task_fn second,
                      weft_task *seconds[CREW])
{
    weft_task *firsts[CREW];
    for (int i = 0; i < CREW; i++) {
        firsts[i] = start("producer", first, shared);
        seconds[i] = start("consumer", second, shared);
    }
    for (int i = 1; i < CREW; i++) {
        maybe_cancel(firsts[i]);
        maybe_cancel(seconds[i]);
    }
    for (int i = 0; i < CREW; i++)
        finish(firsts[i]);
}

/* ---- Channels: each value that a send accepted is received exactly once. ---- */

typedef struct market {
    weft_chan *chans[2];
    atomic_int next_value;
    bool sent[CREW * STEPS]; /* each by its own sender */
    atomic_int received[CREW * STEPS];
} market;

static int select_on_both(market *market, bool send, void **value)
{
    weft_case cases[] = {{market->chans[0], send, *value, 0}, {market->chans[1], send, *value, 0}};
    int index = weft_select(cases, 2, some_deadline());
    if (index < 0)
        return index;
    *value = cases[index].value;
    return cases[index].result;
}

static void *sell(void *arg)
{
    market *market = arg;
    for (int step = 0; step < STEPS; step++) {
        int number = market->next_value++;
        void *value = boxed(number);
        int result = one_in(3)
                         ? select_on_both(market, true, &value)
                         : weft_chan_send_until(market->chans[below(2)], value, some_deadline());
        REQUIRE(result == 0 || result == -EPIPE || gave_up(result));
        market->sent[number] = result == 0;
    }
    return NULL;
}

static void *buy(void *arg)
{
    market *market = arg;
    for (;;) {
        void *value = NULL;
        int result = one_in(3)
                         ? weft_chan_recv_until(market->chans[below(2)], &value, weft_after(20000))
                         : select_on_both(market, false, &value);
        REQUIRE(result == 0 || result == -EPIPE || gave_up(result));
        if (result == 0)
            market->received[(intptr_t)value]++;
        if (result == -EPIPE || result == -ECANCELED)
            return NULL;
    }
}

static void *close_market(void *arg)
{
    market *market = arg;
    for (int i = 0; i < 2; i++) {
        dawdle();
        weft_chan_close(market->chans[i]);
    }
    return NULL;
}

void *soak_channels(void *unused)
{
    market *market = allocate(sizeof *market);
    for (int i = 0; i < 2; i++)
        INSIST(weft_chan_create(&market->chans[i], below(3)));
    weft_task *buyers[CREW], *closer = one_in(4) ? start("closer", close_market, market) : NULL;
    run_crews(market, sell, buy, buyers);
    finish(closer ? closer : start("closer", close_market, market));
    for (int i = 0; i < CREW; i++)
        finish(buyers[i]);
    for (int i = 0; i < 2; i++) {
        for (void *value; weft_chan_try_recv(market->chans[i], &value) == 0;)
            market->received[(intptr_t)value]++;
        weft_chan_destroy(market->chans[i]);
    }
    for (int i = 0; i < CREW * STEPS; i++) {
        REQUIRE(market->received[i] == market->sent[i]);
        totals.values += market->sent[i];
    }
    free(market);
    return unused;
}

/* ---- Locks: one holder at a time, and no signal or unit is lost. ---- */

typedef struct workshop {
    weft_semaphore *benches; /* there are two */
    atomic_int at_benches;
    weft_waitgroup *unsold;

    weft_mutex *mutex; /* guards the rest */
    weft_cond *stocked;
    bool held, closing;
    int stock;
} workshop;

static void change_stock(workshop *shop, int change)
{
    REQUIRE(!shop->held);
    shop->held = true;
    int before = shop->stock;
    if (one_in(3))
        weft_yield();
    shop->stock = before + change;
    shop->held = false;
}

static void make_one(workshop *shop)
{
    int result = weft_mutex_lock_until(shop->mutex, some_deadline());
    REQUIRE(result == 0 || gave_up(result));
    if (result)
        return;
    REQUIRE(weft_waitgroup_add(shop->unsold, 1) == 0);
    change_stock(shop, 1);
    REQUIRE(weft_mutex_unlock(shop->mutex) == 0);
    weft_cond_signal(shop->stocked);
}

static void *make(void *arg)
{
    workshop *shop = arg;
    for (int step = 0; step < STEPS; step++) {
        int result = weft_semaphore_acquire_until(shop->benches, some_deadline());
        REQUIRE(result == 0 || gave_up(result));
        if (result)
            continue;
        REQUIRE(++shop->at_benches <= 2);
        make_one(shop);
        shop->at_benches--;
        REQUIRE(weft_semaphore_release(shop->benches) == 0);
    }
    return NULL;
}

static void *take(void *arg)
{
    workshop *shop = arg;
    int result = weft_mutex_lock(shop->mutex);
    REQUIRE(result == 0 || gave_up(result));
    if (result)
        return NULL;
    while (!shop->closing && result != -ECANCELED) {
        if (shop->stock > 0) {
            change_stock(shop, -1);
            REQUIRE(weft_waitgroup_done(shop->unsold) == 0);
        } else {
            result = weft_cond_wait_until(shop->stocked, shop->mutex, some_deadline());
            REQUIRE(result == 0 || gave_up(result));
        }
    }
    REQUIRE(weft_mutex_unlock(shop->mutex) == 0);
    return NULL;
}

void *soak_locks(void *unused)
{
    workshop *shop = allocate(sizeof *shop);
    INSIST(weft_semaphore_create(&shop->benches, 2));
    INSIST(weft_waitgroup_create(&shop->unsold));
    INSIST(weft_mutex_create(&shop->mutex));
    INSIST(weft_cond_create(&shop->stocked));
    weft_task *takers[CREW];
    run_crews(shop, make, take, takers);
    REQUIRE(weft_waitgroup_wait(shop->unsold) == 0);

    REQUIRE(weft_mutex_lock(shop->mutex) == 0);
    REQUIRE(shop->stock == 0);
    shop->closing = true;
    REQUIRE(weft_mutex_unlock(shop->mutex) == 0);
    weft_cond_broadcast(shop->stocked);
    for (int i = 0; i < CREW; i++)
        finish(takers[i]);
    for (int i = 0; i < 3; i++)
        REQUIRE(weft_semaphore_try_acquire(shop->benches) == (i < 2 ? 0 : -EAGAIN));
    weft_semaphore_destroy(shop->benches);
    weft_waitgroup_destroy(shop->unsold);
    weft_mutex_destroy(shop->mutex);
    weft_cond_destroy(shop->stocked);
    free(shop);
    return unused;
}

/* ---- Wakes: of the wakers, the deadline and the cancel, exactly one wins. ---- */

typedef struct race {
    weft_waitgroup *prepared;
    weft_token token;
} race;

static void *be_woken(void *arg)
{
    race *race = arg;
    race->token = weft_park_prepare();
    weft_waitgroup_done(race->prepared);
    return boxed(weft_park_until("race", some_deadline()));
}

/* Returns what it woke the task with, or 0 if it lost. */
static void *wake(void *arg)
{
    race *race = arg;
    REQUIRE(weft_waitgroup_wait(race->prepared) == 0);
    int result = 1 + (int)below(1000000);
    return boxed(weft_wake(race->token, result) == 0 ? result : 0);
}

void *soak_wakes(void *unused)
{
    for (int step = 0; step < STEPS / 4; step++) {
        race *race = allocate(sizeof *race);
        INSIST(weft_waitgroup_create(&race->prepared));
        weft_waitgroup_add(race->prepared, 1);
        weft_task *first = start("waker", wake, race), *second = start("waker", wake, race);
        weft_task *sleeper = start("sleeper", be_woken, race);
        maybe_cancel(sleeper);
        intptr_t a = finish(first), b = finish(second), got = finish(sleeper);
        REQUIRE(!(a && b) && (a || b ? got == a + b : got < 0));
        weft_waitgroup_destroy(race->prepared);
        free(race);
    }
    return unused;
}

/* ---- Helpers: a function has run if, and only if, weft_blocking says so. ---- */

static void send_from_a_thread(void *chan)
{
    REQUIRE(weft_chan_send(chan, NULL) == 0);
}

static void *offload(void *chan)
{
    int result = weft_blocking(send_from_a_thread, chan);
    REQUIRE(result == 0 || result == -ENOTSUP || result == -EAGAIN || gave_up(result));
    return boxed(result == 0);
}

static void *count_until_closed(void *chan)
{
    intptr_t count = 0;
    for (int result; (result = weft_chan_recv_until(chan, NULL, some_deadline())) != -EPIPE;)
        count += result == 0;
    return boxed(count);
}

void *soak_helpers(void *unused)
{
    weft_chan *chan;
    INSIST(weft_chan_create(&chan, 0));
    weft_task *callers[CREW], *counter = start("counter", count_until_closed, chan);
    for (int i = 0; i < CREW; i++)
        maybe_cancel(callers[i] = start("caller", offload, chan));
    intptr_t ran = 0;
    for (int i = 0; i < CREW; i++)
        ran += finish(callers[i]);
    weft_chan_close(chan);
    REQUIRE(finish(counter) == ran);
    weft_chan_destroy(chan);
    return unused;
}
