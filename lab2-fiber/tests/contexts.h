/* What both back ends must do: ucontext in task 2.1, and the assembly in task 2.8. */
#ifndef CONTEXTS_H
#define CONTEXTS_H

void check_context_starts_on_its_stack(void);
void check_contexts_are_independent(void);
void check_each_context_has_its_entry(void);
void check_context_keeps_registers(void);
void check_context_keeps_rounding_mode(void);
void check_context_leaves_the_mask(void);
void check_context_survives_signals(void);

#endif
