// The choices that make a schedule: made at random and recorded, or replayed from a record.
//
// The runnable thread with the highest priority runs, and a preempted one drops to the lowest, so
// that the others get far while it stands still (as in the PCT algorithm). Each schedule preempts
// at a few sites in the code. Drawing sites, and not steps, gives a line that runs once the same
// chance as one in a busy loop.
#include "explorer.h"

enum {
    CALLERS_IN_A_SITE = 3,
    VISIT_COUNTERS = 4096,
    SITES_FOR_EACH_SPURIOUS = 6,
    MOST_SPURIOUS_WAKES = 6,
    MOST_JUMPS_IN_TIME = 8
};

static struct schedule *schedule;
static uint64_t random_state, round_salt;
static unsigned sites_for_each_chosen;
static bool chooses_steps, delays_stores, is_preempting;
static int lowest_priority, spurious_wakes, jumps_in_time;

static uint64_t mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

uint64_t policy_fixed_random(uint64_t purpose)
{
    return mix(mix(schedule->seed + 1) + purpose);
}

static unsigned below(unsigned bound)
{
    return (unsigned)(mix(random_state += 0x9e3779b97f4a7c15) % bound);
}

static int any_of(unsigned threads)
{
    for (unsigned skipped = below((unsigned)__builtin_popcount(threads)); skipped; skipped--)
        threads &= threads - 1;
    return __builtin_ctz(threads);
}

// A scenario that runs several rounds has other sites chosen in each.
void policy_next_round(void)
{
    round_salt++;
    // A short scenario needs more of its sites chosen, or most schedules would preempt nowhere.
    unsigned densities = 1;
    while (densities < 6 && 6u << densities < explorer_run->last_length)
        densities++;
    sites_for_each_chosen = 1u << (round_salt > 1  ? below(3)
                                   : densities > 4 ? 1 + below(densities - 1)
                                                   : below(densities));
    chooses_steps = below(5) == 0;
    delays_stores = below(2);
    lowest_priority = spurious_wakes = jumps_in_time = 0;
    for (int i = 0; i < explorer_thread_count; i++)
        policy_admit(&explorer_threads[i]);
}

void policy_begin(void)
{
    schedule = &explorer_run->schedule;
    random_state = policy_fixed_random(0);
    policy_next_round();
}

void policy_admit(struct thread *thread)
{
    thread->priority = 1 + (int)below(1000);
    // Once others have been preempted, a new thread must not always be ahead of them.
    if (lowest_priority && below(2))
        thread->priority = --lowest_priority;
}

// The recorded target of this step's departure, if it is among `allowed`.
static int replayed(enum departure departure, unsigned allowed)
{
    const struct thread *self = explorer_self;
    for (struct choice *at = schedule->choices; at < schedule->choices + schedule->count; at++) {
        bool is_now = schedule->mode == BY_STEP
                          ? at->step == self->steps
                          : at->site == self->site && at->visit == self->visit;
        if (is_now && at->thread == self->index && at->departure == departure &&
            allowed >> at->target & 1) {
            at->step = self->steps;
            at->was_made = true;
            return at->target;
        }
    }
    return -1;
}

// Returns the target, or -1 if there is none or the record is full.
static int chosen(enum departure departure, unsigned allowed, int target)
{
    const struct thread *self = explorer_self;
    if (schedule->mode != RECORDED)
        return replayed(departure, allowed);
    if (target < 0 || schedule->count == MAX_CHOICES)
        return -1;
    schedule->choices[schedule->count++] =
        (struct choice){(uint8_t)self->index, departure,  (uint8_t)target, true,
                        self->steps,          self->site, self->visit};
    return target;
}

// A site is a place in the code, together with the calls that led there.
static void arrive(struct thread *self)
{
    static uint32_t visits[VISIT_COUNTERS];
    uint64_t hash = self->at + (round_salt << 33) + ((uint64_t)(self->wait != NULL) << 32);
    const struct call_stack *stack = self->stack;
    for (unsigned up = 1; up <= CALLERS_IN_A_SITE && up <= stack->depth; up++)
        hash = hash * 1000003 + stack->returns[(stack->depth - up) % STACK_DEPTH];
    self->site = (uint32_t)mix(hash);
    self->visit = visits[mix(hash + (unsigned)self->index) % VISIT_COUNTERS]++;
}

void policy_step(void)
{
    struct thread *self = explorer_self;
    arrive(self);
    bool is_chosen = policy_fixed_random(self->site) % sites_for_each_chosen == 0;
    is_preempting = chooses_steps ? below(2 * sites_for_each_chosen) == 0 : is_chosen && below(2);
    is_preempting &= self->step_kind != MINOR || below(8) == 0;
    // A delayed store matters if a load has overtaken it, and another thread looks before it
    // arrives.
    is_preempting |= delays_stores && self->step_kind != ONLY_LOADS &&
                     self->has_loaded_since_store && atomics_has_delayed_stores() && below(3) == 0;
}

bool policy_lets_time_pass(void)
{
    bool passes = is_preempting && jumps_in_time < MOST_JUMPS_IN_TIME && below(2) == 0;
    jumps_in_time += passes;
    return chosen(TIME_PASSES, 1, passes ? 0 : -1) == 0;
}

int policy_wakes_spuriously(unsigned waiting)
{
    struct thread *thread = &explorer_threads[any_of(waiting)];
    bool is_chosen = policy_fixed_random(thread->site) % SITES_FOR_EACH_SPURIOUS == 1;
    bool wakes = spurious_wakes < MOST_SPURIOUS_WAKES &&
                 (is_chosen ? below(4) == 0 : is_preempting && below(8) == 0);
    spurious_wakes += wakes;
    is_preempting |= wakes && below(2);
    return chosen(WAKE_SPURIOUSLY, waiting, wakes ? thread->index : -1);
}

int policy_runs(unsigned runnable, int usual, bool gives_way)
{
    if (is_preempting || gives_way)
        explorer_self->priority = --lowest_priority;
    // Of several that could take over, it should not always be the same one.
    if (is_preempting && below(3) == 0)
        explorer_threads[any_of(runnable)].priority = 1001 - lowest_priority;
    int best = usual;
    for (int index = 0; index < explorer_thread_count; index++)
        if (runnable >> index & 1 &&
            explorer_threads[index].priority > explorer_threads[best].priority)
            best = index;
    best = chosen(SWITCH_TO, runnable, best == usual ? -1 : best);
    if (best >= 0 && schedule->mode == BY_STEP)
        explorer_before_switch();
    return best < 0 ? usual : best;
}

int policy_signals(unsigned waiting, int usual)
{
    int target = any_of(waiting);
    target = chosen(SIGNAL_PICKS, waiting, target == usual ? -1 : target);
    return target < 0 ? usual : target;
}

bool policy_reads_stale(void)
{
    return chosen(READ_STALE, 1, delays_stores && below(4) ? 0 : -1) == 0;
}

// `make debug` stops here.
__attribute__((noinline)) void explorer_before_switch(void)
{
    __asm__ volatile("");
}
