/* The places where the final stage attaches, with small stand-ins for it. */
#include "registry.h"
#include "scheduler_support.h"
#include "submission.h"
#include "task_pool.h"

static void submit_as(weft_scheduler *scheduler, unsigned char priority, bool special, weft_fn fn,
                      void *arg)
{
    weft__job *job;
    CHECK(weft__visit_begin(scheduler));
    CHECK_OK(weft__job_create(&job, scheduler, 0, fn, arg));
    job->priority = priority;
    job->special = special;
    weft__enqueue(&scheduler->workers[0], job);
    weft__visit_end(scheduler);
}

static void record_40_turns(void *text)
{
    for (int i = 0; i < 40; i++) {
        record(text);
        weft_yield();
    }
}

TEST(lower_priorities_get_a_turn_when_their_patience_ends)
{
    weft_scheduler *scheduler = caller_only();
    submit_as(scheduler, WEFT__LOW, false, record_40_turns, "l");
    submit_as(scheduler, WEFT__NORMAL, false, record_40_turns, "n");
    submit_as(scheduler, WEFT__HIGH, false, record_40_turns, "H");
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(strlen(trace), 120);
    CHECK_EQ(strcspn(trace, "n"), 8);
    CHECK_EQ(strcspn(trace, "l"), 32);
}

static _Atomic uint64_t cancellation;

static void park_until_cancelled(void *unused)
{
    (void)unused;
    weft__waiter *self = weft__waiter_self();
    self->cancellation = &cancellation;
    for (int i = 0; i < 2; i++) {
        weft_park_prepare();
        CHECK_EQ(weft_park("cancellable"), -ECANCELED);
    }
    self->shielded = true;
    CHECK_OK(weft_wake(weft_park_prepare(), 5));
    CHECK_EQ(weft_park("shielded"), 5);
    tasks_done++;
}

static void cancel(weft__task *task, void *count)
{
    uint64_t ticket = atomic_exchange(&cancellation, WEFT__CANCELLED);
    CHECK_OK(weft_wake((weft_token){&task->waiter, ticket}, -ECANCELED));
    ++*(int *)count;
}

TEST(the_registry_leads_to_a_parked_task_and_the_mark_ends_its_waits)
{
    weft_scheduler *scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, park_until_cancelled, NULL));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, count_task, NULL));
    CHECK_OK(weft_scheduler_run_ready(scheduler));
    int found = 0;
    WEFT__FOR_EACH_SCHEDULER (each)
        weft__for_each_task(&each->workers[0], cancel, &found);
    CHECK_EQ(found, 1);
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(tasks_done, 2);
    CHECK_NULL(weft__schedulers.first);
}

static void take_a_name(void *unused)
{
    (void)unused;
    strcpy(weft__here.task->fiber.name, "named");
    weft__here.task->extension.used = true;
}

static void record_name(void *unused)
{
    (void)unused;
    record((void *)weft_fiber_name(weft_fiber_current()));
}

TEST(a_task_that_used_the_extension_leaves_no_name_behind)
{
    weft_scheduler *scheduler = caller_only();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, take_a_name, NULL));
    CHECK_OK(weft_scheduler_submit(scheduler, 0, record_name, NULL));
    weft_scheduler_destroy(scheduler);
    CHECK_STR_EQ(trace, "task");
}

/* ---- Special tasks. Lab 3's own functions refuse, and so stand for a lack of memory. ---- */

static int creates, enters, destroys;

weft__task *__real_weft__special_create(weft__worker *worker, const weft__job *job);
bool __real_weft__special_enter(weft__task *task);

weft__task *__wrap_weft__special_create(weft__worker *worker, const weft__job *job)
{
    if (++creates == 1)
        return __real_weft__special_create(worker, job);
    weft__task *task = weft__task_create(worker, 0);
    task->extension.dedicated = task->job.special = true;
    return task;
}

bool __wrap_weft__special_enter(weft__task *task)
{
    return ++enters != 2 || __real_weft__special_enter(task);
}

void __wrap_weft__special_destroy(weft__task *task)
{
    destroys++;
    weft__task_destroy(task);
}

TEST(a_special_task_outlasts_refusals_and_is_freed_at_its_end)
{
    weft_scheduler *scheduler = caller_only();
    submit_as(scheduler, WEFT__NORMAL, true, record_and_yield_twice, "a");
    submit_as(scheduler, WEFT__NORMAL, true, record_and_yield_twice, "b");
    CHECK_OK(weft_scheduler_run(scheduler));
    CHECK_EQ(strlen(trace), 6);
    CHECK_EQ(creates, 3);
    CHECK_EQ(destroys, 2);
    CHECK_EQ(scheduler->workers[0].pool.count, 0);
    weft_scheduler_destroy(scheduler);
}

/* ---- Observers. ---- */

static int turns_seen;

bool __real_weft__observe_turn(weft__worker *worker);

bool __wrap_weft__observe_turn(weft__worker *worker)
{
    turns_seen++;
    return __real_weft__observe_turn(worker);
}

TEST(an_observer_sees_the_end_of_every_turn)
{
    creates = enters = 2; /* past the refusals */
    weft_scheduler *scheduler = caller_only();
    scheduler->workers[0].extension.observed = 1;
    submit_as(scheduler, WEFT__NORMAL, false, record_40_turns, "a");
    submit_as(scheduler, WEFT__NORMAL, true, record_40_turns, "b");
    weft_scheduler_destroy(scheduler);
    CHECK_EQ(turns_seen, 2 * 41);
}
