/* Every call of the run queue against every other, on two threads. */
#include "between_holds.h"
#include "scheduler_support.h"

static weft__runq *queue;

static struct tracked_job {
    weft__job job;
    atomic_bool queued; /* relaxed, like `jobs_made`, so that the test orders nothing itself */
    bool shared;
} jobs[3];
static atomic_size_t jobs_made;

static weft__job *make_job(bool shared, bool stealable)
{
    struct tracked_job *job = &jobs[atomic_fetch_add_explicit(&jobs_made, 1, memory_order_relaxed)];
    job->job = (weft__job){.fn = count_task, .stealable = stealable};
    job->shared = shared;
    atomic_store_explicit(&job->queued, true, memory_order_relaxed);
    return &job->job;
}

static void take(weft__job *taken)
{
    if (!taken)
        return;
    struct tracked_job *job = WEFT__CONTAINER(taken, struct tracked_job, job);
    if (!atomic_exchange_explicit(&job->queued, false, memory_order_relaxed))
        FAIL("a job came out of the queue twice");
}

static void push_local(void)
{
    weft__runq_push_local(queue, make_job(false, false));
}

static void push_pinned(void)
{
    weft__runq_push_shared(queue, make_job(true, false));
}

static void push_stealable(void)
{
    weft__runq_push_shared(queue, make_job(true, true));
}

static void pop(void)
{
    take(weft__runq_pop(queue));
}

static void is_empty(void)
{
    weft__runq_is_empty(queue);
}

static void has_shared(void)
{
    weft__runq_has_shared(queue);
}

static void has_stealable(void)
{
    weft__runq_has_stealable(queue);
}

static void steal(void)
{
    take(weft__runq_steal(queue));
}

static const struct call {
    const char *name;
    void (*make)(void);
    bool by_owner;
} calls[] = {
    {"push_local", push_local, true},
    {"pop", pop, true},
    {"is_empty", is_empty, true},
    {"push_shared", push_pinned, false},
    {"push_shared of a stealable job", push_stealable, false},
    {"has_shared", has_shared, false},
    {"has_stealable", has_stealable, false},
    {"steal", steal, false},
};

static void check_and_empty(void)
{
    bool any_shared = false, any_stealable = false;
    size_t left = 0;
    for (const struct tracked_job *job = jobs; job < jobs + jobs_made; job++) {
        left += job->queued;
        any_shared |= job->queued && job->shared;
        any_stealable |= job->queued && job->job.stealable;
    }
    CHECK_EQ(weft__runq_has_shared(queue), any_shared);
    CHECK_EQ(weft__runq_has_stealable(queue), any_stealable);
    for (; left > 0; left--) {
        weft__job *job = weft__runq_pop(queue);
        CHECK_NOT_NULL(job);
        take(job);
    }
    CHECK(weft__runq_is_empty(queue));
    jobs_made = 0;
}

static void pop_oldest(void)
{
    weft__job *popped = weft__runq_pop(queue);
    CHECK_PTR_EQ(popped, &jobs[0].job);
    take(popped);
}

/* This also shows which lock the queue has, if any. */
static void pop_during_a_push(void)
{
    test_note("pop, while another thread is stopped inside push_shared");
    weft__job *last = map_pages(sizeof *last);
    push_pinned();
    weft__runq_push_shared(queue, last);
    race_at_first_write(last, push_pinned, pop_oldest);
    CHECK_PTR_EQ(weft__runq_pop(queue), last);
    check_and_empty();
    unmap_pages(last, sizeof *last);
}

static void race(const struct call *first, const struct call *rival, bool starts_empty)
{
    test_note("the queue %s; %s on one thread, and %s on another",
              starts_empty ? "is empty" : "has one stealable job", first->name, rival->name);
    for (int nth = 1, more = true; more; nth++) {
        if (!starts_empty)
            push_stealable();
        more = false;
        if (under_tsan())
            call_in_turn(first->make, rival->make);
        else
            more = race_after_unlock(contended_lock, nth, first->make, rival->make);
        check_and_empty();
    }
}

void race_pairs_of_queue_calls(bool with_thieves)
{
    if (under_valgrind())
        test_skip("Valgrind adds nothing here");
    queue = weft__runq_create();
    CHECK_NOT_NULL(queue);
    pop_during_a_push();
    const struct call *end = calls + WEFT__LENGTH(calls);
    for (const struct call *first = calls; first < end; first++) {
        for (const struct call *rival = calls; rival < end; rival++) {
            bool steals = first->make == steal || rival->make == steal;
            if (steals != with_thieves || (first->by_owner && rival->by_owner))
                continue;
            race(first, rival, false);
            race(first, rival, true);
        }
    }
    weft__runq_destroy(queue);
}
