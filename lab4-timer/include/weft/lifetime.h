/* A reference count for some object of yours, to which a conditional timer holds a weak reference:
 * one that does not keep the object alive. Any thread may make any call. */
#ifndef WEFT_LIFETIME_H
#define WEFT_LIFETIME_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

typedef struct weft_lifetime weft_lifetime;

/* Makes a count of 1, which the caller holds. When it drops to 0, on_end(arg) is called, once, on
 * the thread that dropped it, and sees what each holder wrote before its release. `on_end` may be
 * NULL. -ENOMEM. */
int weft_lifetime_create(weft_lifetime **out, weft_fn on_end, void *arg);

/* Both are for a caller that holds a reference. */
void weft_lifetime_retain(weft_lifetime *lifetime);
void weft_lifetime_release(weft_lifetime *lifetime);

WEFT_END_DECLS

#endif
