#include <fenv.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "probes.h"
#include "registers.h"
#include "util.h"

#pragma weak weft__context_start /* which the ucontext back end lacks */

#define EACH_SLOT(each) for (const struct slot *each = cpu.slots; each->name; each++)
#define EACH_REGISTER(each) \
    EACH_SLOT (each)        \
        if (!each->control_bits)
#define EACH_CONTROL(each) \
    EACH_SLOT (each)       \
        if (each->control_bits)

/* Easy to tell apart in gdb, and none is the address of any code. A slot's offset is added. */
static const uint64_t LEAVING = 0xaaa000000, ARRIVING = 0xbbb000000, RUBBISH = 0xddd000000;

enum {
    STACK_SIZE = 64 * KIB,
    MARGIN = 512,         /* on either side of a stack's top, where a wrong switch may reach */
    LONGEST_SWITCH = 1024 /* bytes of code */
};

static _Alignas(4096) char leaving_stack[STACK_SIZE + MARGIN], arriving_stack[STACK_SIZE + MARGIN];
static char *const leaving_top = leaving_stack + STACK_SIZE;
static char *const arriving_top = arriving_stack + STACK_SIZE;

static weft__context from, to;
static struct registers before;
static weft__frame forged;
struct registers probe_seen;

static uint64_t value_in(const void *frame, const struct slot *slot)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)frame + slot->offset, slot->size);
    return slot->control_bits ? value & slot->control_bits : value;
}

static void put(void *frame, const struct slot *slot, uint64_t value)
{
    memcpy((char *)frame + slot->offset, &value, slot->size);
}

static bool is_on(const char *stack, const void *address)
{
    return (uintptr_t)address - (uintptr_t)stack < STACK_SIZE + MARGIN;
}

static void litter(char *top)
{
    for (char *at = top - MARGIN; at < top + MARGIN; at += sizeof RUBBISH)
        memcpy(at, &RUBBISH, sizeof RUBBISH);
}

/* The first word between these addresses that does, or does not, have this value. */
static const char *find_word(const char *start, const char *end, uint64_t value, bool is_equal)
{
    for (const char *at = start; at < end; at += sizeof value)
        if ((memcmp(at, &value, sizeof value) == 0) == is_equal)
            return at;
    return NULL;
}

/* ---- One switch. ---- */

static volatile sig_atomic_t crash_signal;
static volatile uintptr_t crash_address;

static void land_anyway(int number, siginfo_t *info, void *context)
{
    (void)info;
    crash_signal = number;
    crash_address = *interrupted_at(context);
    *interrupted_at(context) = (uintptr_t)probe_landing;
}

static void switch_and_catch_crashes(void)
{
    static char handler_stack[64 * KIB];
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL};
    struct sigaction catching = {.sa_sigaction = land_anyway, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    struct sigaction old_actions[WEFT__LENGTH(crashes)];
    stack_t old_stack;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, &old_stack);
    for (size_t i = 0; i < WEFT__LENGTH(crashes); i++)
        sigaction(crashes[i], &catching, &old_actions[i]);
    probe_switch(&from, &to, &before);
    for (size_t i = 0; i < WEFT__LENGTH(crashes); i++)
        sigaction(crashes[i], &old_actions[i], NULL);
    sigaltstack(&old_stack, NULL);
    if (crash_signal)
        put(&probe_seen.frame, cpu.return_address, crash_address);
}

static void fill(weft__frame *frame, uint64_t mark, void (*return_address)(void))
{
    EACH_SLOT (slot)
        put(frame, slot, slot->control_bits ? slot->settings[0] : mark + slot->offset);
    put(frame, cpu.return_address, (uintptr_t)return_address);
}

static void prepare(void)
{
    if (under_valgrind())
        test_skip("Valgrind would report the probe's own changes of stack");
    litter(leaving_top);
    litter(arriving_top);
    fill(&before.frame, LEAVING, probe_return);
    before.stack_pointer = leaving_top;
    fill(&forged, ARRIVING, probe_landing);
    from.registers = to.registers = NULL;
}

static uintptr_t went_on_at(void)
{
    return value_in(&probe_seen.frame, cpu.return_address);
}

/* ---- Task 2.7. ---- */

static void check_saved(void)
{
    const char *frame = from.registers;
    if (!is_on(leaving_stack, frame))
        FAIL("%s was not saved: from->registers is %p, which is not on the caller's stack",
             cpu.stack_pointer, from.registers);
    EACH_REGISTER (slot)
        if (!find_word(leaving_top - MARGIN, leaving_top + MARGIN, value_in(&before, slot), true))
            FAIL("%s was not saved: its value is nowhere on the stack", slot->name);
    EACH_REGISTER (slot) {
        uint64_t value = value_in(&before, slot);
        if (value_in(frame, slot) != value)
            FAIL("%s was saved at offset %td from from->registers, but its slot is at %zu",
                 slot->name,
                 find_word(leaving_top - MARGIN, leaving_top + MARGIN, value, true) - frame,
                 slot->offset);
    }
    if (leaving_top - frame != sizeof(weft__frame))
        FAIL("the saved %s is %td bytes below the caller's, but a weft__frame has %zu",
             cpu.stack_pointer, leaving_top - frame, sizeof(weft__frame));
    if (find_word(leaving_top, leaving_top + MARGIN, RUBBISH, false))
        FAIL("the switch wrote above its frame, where its caller's variables are");
}

static void check_stack_changed(void)
{
    if (!is_on(arriving_stack, probe_seen.stack_pointer))
        FAIL("%s was not loaded from to->registers: it is %p, which is not on the target's stack",
             cpu.stack_pointer, (void *)probe_seen.stack_pointer);
}

static void check_restored(void)
{
    check_stack_changed();
    EACH_REGISTER (slot)
        if (value_in(&probe_seen, slot) == value_in(&before, slot))
            FAIL("%s was not restored: it has the value of the context that was left", slot->name);
    EACH_REGISTER (slot) {
        uint64_t value = value_in(&probe_seen, slot);
        if (value == value_in(&forged, slot))
            continue;
        EACH_REGISTER (other)
            if (value == value_in(&forged, other))
                FAIL("%s was restored from offset %zu, the slot of %s, but its own is at %zu",
                     slot->name, other->offset, other->name, slot->offset);
        FAIL("%s is lost: it is %#" PRIx64 ", but its slot, at offset %zu, holds %#" PRIx64,
             slot->name, value, slot->offset, value_in(&forged, slot));
    }
    ptrdiff_t excess = probe_seen.stack_pointer - arriving_top;
    if (excess)
        FAIL("%s ends up %td bytes too %s: the switch must take exactly one weft__frame off",
             cpu.stack_pointer, excess < 0 ? -excess : excess, excess < 0 ? "low" : "high");
}

static void check_it_did_not_crash_inside(void)
{
    uintptr_t offset = crash_address - (uintptr_t)weft__context_switch;
    if (!crash_signal || offset >= LONGEST_SWITCH)
        return;
    if (crash_signal == SIGILL)
        FAIL("the switch ran past its last instruction, and did not go to the return address");
    if (from.registers)
        check_saved();
    if (!is_on(leaving_stack, probe_seen.stack_pointer))
        check_stack_changed();
    if ((uintptr_t)probe_seen.stack_pointer % cpu.frame_alignment)
        FAIL("%s has lost its alignment: it must always be a multiple of %zu", cpu.stack_pointer,
             cpu.frame_alignment);
    FAIL("the instruction at weft__context_switch+%" PRIuPTR " crashed, with %s at %p. It used a "
         "bad address, or loaded floating-point control state from a slot that holds none",
         offset, cpu.stack_pointer, (void *)probe_seen.stack_pointer);
}

/* Returns only if the switch went on where it should. Otherwise a register is to blame. */
static void switch_to_forged_frame(void)
{
    to.registers = memcpy(arriving_top - sizeof forged, &forged, sizeof forged);
    switch_and_catch_crashes();
    check_it_did_not_crash_inside();
    if (went_on_at() != (uintptr_t)probe_landing) {
        check_saved();
        check_restored();
    }
}

void check_switch_saves(void)
{
    prepare();
    switch_to_forged_frame();
    check_saved();
}

void check_switch_restores(void)
{
    prepare();
    switch_to_forged_frame();
    check_restored();
    if ((int)probe_seen.result != 0)
        FAIL("the switch returned %d, and not 0", (int)probe_seen.result);
}

static void check_control(const void *frame, const void *wanted, const char *fault)
{
    EACH_CONTROL (slot)
        if (value_in(frame, slot) != value_in(wanted, slot))
            FAIL("%s, which holds the floating-point rounding mode, %s\n"
                 "  got:      %#" PRIx64 "\n  expected: %#" PRIx64,
                 slot->name, fault, value_in(frame, slot), value_in(wanted, slot));
}

void check_switch_keeps_control_state(void)
{
    /* One at a time, since a switch may skip a load that would change nothing. */
    EACH_CONTROL (differing) {
        prepare();
        put(&forged, differing, differing->settings[1]);
        switch_to_forged_frame();
        check_saved();
        check_control(from.registers, &before, "was not saved in its slot");
        check_control(&probe_seen, &forged, "was not restored from its slot");
    }
}

/* ---- Task 2.8. ---- */

/* Leaves in `forged` the control state that the first frame should have. */
static void make_first_frame(void)
{
    prepare();
    fesetround(FE_TOWARDZERO);
    read_control_state(&forged);
    weft__context_make(&to, arriving_stack, STACK_SIZE, probe_landing);
    fesetround(FE_TONEAREST);

    ptrdiff_t depth = (intptr_t)arriving_top - (intptr_t)to.registers;
    if (!is_on(arriving_stack, to.registers))
        FAIL("context->registers is %p, which is not on the stack", to.registers);
    if (depth < (ptrdiff_t)sizeof(weft__frame) ||
        find_word(arriving_top, arriving_top + MARGIN, RUBBISH, false))
        FAIL("the first frame reaches beyond the top of the stack");
    if (depth > (ptrdiff_t)(4 * KIB))
        FAIL("the first frame is %td bytes below the top of the stack, which grows down", depth);
    if ((uintptr_t)to.registers % cpu.frame_alignment)
        FAIL("the first frame has the wrong alignment: %s must always be a multiple of %zu",
             cpu.stack_pointer, cpu.frame_alignment);
    if (value_in(to.registers, cpu.return_address) != (uintptr_t)weft__context_start)
        FAIL("%s in the first frame is not weft__context_start", cpu.return_address->name);
}

static void enter_first_frame(void)
{
    check_switch_restores();
    make_first_frame();
    EACH_CONTROL (slot) /* which has a check of its own */
        put(to.registers, slot, slot->settings[0]);
    switch_and_catch_crashes();
    if (went_on_at() != (uintptr_t)probe_landing)
        FAIL("weft__context_start did not reach entry, but stopped at %#" PRIxPTR ". Does it call "
             "the register in whose slot make has put entry?",
             went_on_at());
}

void check_first_frame_reaches_entry(void)
{
    enter_first_frame();
    if (value_in(&probe_seen, cpu.frame_pointer) != 0)
        FAIL("%s, the frame pointer, is not 0 when entry begins, so a backtrace would not end",
             cpu.frame_pointer->name);
}

void check_first_frame_is_aligned(void)
{
    enter_first_frame();
    size_t remainder = (uintptr_t)probe_seen.stack_pointer % 16;
    if (remainder != cpu.pushed_by_call)
        FAIL("the stack has the wrong alignment: entry begins with %s %% 16 == %zu, but it must be "
             "%zu, as it is just after a call",
             cpu.stack_pointer, remainder, cpu.pushed_by_call);
}

void check_first_frame_has_control_state(void)
{
    make_first_frame();
    check_control(to.registers, &forged, "is not that of make's caller in the first frame");
}
