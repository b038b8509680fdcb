#ifndef WEFT__OVERFLOW_H
#define WEFT__OVERFLOW_H

/* From now on, a fiber of the calling thread that runs into its guard is named on standard error.
 * The fault then goes to the SIGSEGV handler that the program had, or kills it as usual.
 * -ENOMEM if there is no room for the handler's own stack. */
int weft__overflow_watch(void);

#endif
