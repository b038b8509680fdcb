/* The wait list. given/waiter.h has the full contracts, and given/list.h the list operations. */
#include "todo.h"
#include "waiter.h"

/* With the lock held. The node may have been used before. */
void weft__waitlist_add(weft__waitlist *list, weft__wait_node *node, weft_token token)
{
    WEFT_TODO("3.7", list, node, token);
}

/* With the lock held. The first node whose wait can still be won, or NULL. Those before it go to
 * weft__node_dropped. */
weft__wait_node *weft__waitlist_claim(weft__waitlist *list)
{
    WEFT_TODO("3.7", list);
}

/* With the lock held. Returns how many it woke. */
size_t weft__waitlist_wake_all(weft__waitlist *list, int result)
{
    WEFT_TODO("3.7", list, result);
}

/* Without the lock, after the park. Something else may have ended the wait, such as a timeout. */
void weft__waitlist_leave(weft__wait_node *node, weft__mutex *lock)
{
    WEFT_TODO("3.7", node, lock);
}
