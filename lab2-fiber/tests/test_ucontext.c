/* Task 2.1: the context switch on ucontext. */
#include "contexts.h"
#include "harness.h"

GRADED_TEST(
    context_starts_on_the_given_stack, "2.1", 2,
    "Make only prepares; the first switch calls entry, near the top of the stack. ss_sp is "
    "the lowest address. Allocate nothing, take only a few KiB, and do not clear the stack.")
{
    check_context_starts_on_its_stack();
}

GRADED_TEST(contexts_are_independent, "2.1", 2,
            "Many contexts are suspended at once, and some have not started. Does each have its "
            "own place for its registers, and does that place last?")
{
    check_contexts_are_independent();
}

GRADED_TEST(
    each_context_has_its_own_entry, "2.1", 1,
    "Another context may be made before this one first runs. Where is entry kept meanwhile?")
{
    check_each_context_has_its_entry();
}

GRADED_TEST(
    context_keeps_callee_saved_registers, "2.1", 1,
    "To its caller a switch is an ordinary call, which must keep what the ABI says it keeps.")
{
    check_context_keeps_registers();
}

GRADED_TEST(context_has_its_own_rounding_mode, "2.1", 1,
            "A context starts with the mode of make's caller. What captures that, and when?")
{
    check_context_keeps_rounding_mode();
}

GRADED_TEST(context_leaves_the_signal_mask_alone, "2.1", 1,
            "The mask belongs to the thread. A new context must not start with one of its own.")
{
    check_context_leaves_the_mask();
}

GRADED_TEST(context_survives_signals, "2.1", 1,
            "A signal handler overwrites what lies below the stack pointer. Are the saved "
            "registers ever there?")
{
    check_context_survives_signals();
}
