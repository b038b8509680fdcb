/* The body of a function that is still to be written. */
#ifndef WEFT__TODO_H
#define WEFT__TODO_H

/* Replace this line with your code. The function's parameters follow the task's id only so that the
 * compiler does not call them unused. */
#define WEFT_TODO(...) weft__todo(__VA_ARGS__)

_Noreturn void weft__todo(const char *task, ...);

#endif
