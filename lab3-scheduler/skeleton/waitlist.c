/* The wait list. given/waiter.h has the structs, and lab 1's given/list.h the list operations. */
#include "todo.h"
#include "waiter.h"

/* With the lock held. Appends `node` for the wait that `token` names, leaving its `data` alone. The
 * node may have been used before, and one wait may have nodes in several lists. */
void weft__waitlist_add(weft__waitlist *list, weft__wait_node *node, weft_token token)
{
    WEFT_TODO("3.8", list, node, token);
}

/* With the lock held. Takes nodes from the front until it wins one's wait, and returns that node
 * marked `claimed`, for the caller to deliver to; NULL if none is left. A node whose wait was over
 * is marked `dropped`, and after that its waiter may free it at any moment. */
weft__wait_node *weft__waitlist_claim(weft__waitlist *list)
{
    WEFT_TODO("3.8", list);
}

/* With the lock held. Wakes every waiter, in order, and returns how many waits it won. */
size_t weft__waitlist_wake_all(weft__waitlist *list, int result)
{
    WEFT_TODO("3.8", list, result);
}

/* For the waiter, after its park, without the lock: makes sure that the node is in no list.
 * Something else may have ended the wait, such as a timeout. If the node was claimed, this touches
 * neither the lock nor the list, which may have been freed. */
void weft__waitlist_leave(weft__wait_node *node, weft__mutex *lock)
{
    WEFT_TODO("3.8", node, lock);
}
