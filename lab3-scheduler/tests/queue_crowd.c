#include <sched.h>
#include <stdlib.h>

#include "queue_crowd.h"
#include "scheduler_support.h"

enum {
    OWNER,
    PUSHERS = 3
};

struct numbered_job {
    weft__job job;
    int pusher;
    long number; /* from 1 */
    atomic_bool taken;
};

static weft__runq *queue;
static struct numbered_job *jobs;
static long jobs_each;
static atomic_long jobs_taken;
static atomic_int pushers_done;

static weft__job *make_job(int pusher, long number, bool stealable)
{
    struct numbered_job *job = &jobs[pusher * jobs_each + number - 1];
    job->job = (weft__job){.fn = count_task, .stealable = stealable};
    job->pusher = pusher;
    job->number = number;
    return &job->job;
}

static bool take(weft__job *taken, long latest[PUSHERS])
{
    if (!taken)
        return false;
    struct numbered_job *job = WEFT__CONTAINER(taken, struct numbered_job, job);
    if (atomic_exchange(&job->taken, true))
        FAIL("a job came out of the queue twice");
    if (job->number < latest[job->pusher])
        FAIL("a thread's job %ld came out after its job %ld", job->number, latest[job->pusher]);
    latest[job->pusher] = job->number;
    jobs_taken++;
    return true;
}

static bool pushers_steal;

static void push_jobs(void *pusher)
{
    long latest[PUSHERS] = {0};
    for (long number = 1; number <= jobs_each; number++) {
        weft__runq_push_shared(queue, make_job(*(int *)pusher, number, number % 4 != 0));
        if (pushers_steal)
            take(weft__runq_steal(queue), latest);
    }
    pushers_done++;
}

static void pusher_thread(void *pusher)
{
    run_with_interruptions(push_jobs, pusher);
}

static void own_queue(void *unused)
{
    (void)unused;
    long latest[PUSHERS] = {0};
    for (long number = 1; number <= jobs_each; number++) {
        weft__job *job = make_job(OWNER, number, false);
        (number % 2 ? weft__runq_push_local : weft__runq_push_shared)(queue, job);
        while (take(weft__runq_pop(queue), latest)) {
        }
    }
    for (bool last_round = false; !last_round; sched_yield()) {
        last_round = pushers_done == PUSHERS - 1;
        while (take(weft__runq_pop(queue), latest)) {
        }
    }
}

void crowd_a_queue(bool with_thieves)
{
    pushers_steal = with_thieves;
    jobs_each = (long)scaled(100000, 500);
    jobs = calloc(PUSHERS * (size_t)jobs_each, sizeof *jobs);
    queue = weft__runq_create();
    CHECK(jobs && queue);
    weft_thread *first = start_thread(pusher_thread, &(int){1});
    weft_thread *second = start_thread(pusher_thread, &(int){2});
    run_with_interruptions(own_queue, NULL);
    CHECK_OK(weft_thread_join(first));
    CHECK_OK(weft_thread_join(second));
    CHECK_EQ(jobs_taken, PUSHERS * jobs_each);
    CHECK(weft__runq_is_empty(queue));
    CHECK(!weft__runq_has_stealable(queue));
    weft__runq_destroy(queue);
    free(jobs);
}
