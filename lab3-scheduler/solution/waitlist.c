/* The wait list. given/waiter.h has the full contracts, and given/list.h the list operations. */
#include "todo.h"
#include "waiter.h"

// BEGIN TASK 3.7
static void take_out(weft__waitlist *list, weft__wait_node *node)
{
    weft__list_remove(&list->nodes, &node->link);
    node->list = NULL;
}
// END TASK

/* With the lock held. The node may have been used before. */
void weft__waitlist_add(weft__waitlist *list, weft__wait_node *node, weft_token token)
{
    // BEGIN TASK 3.7
    node->list = list;
    node->token = token;
    node->claimed = false;
    weft__list_append(&list->nodes, &node->link);
    // END TASK
}

/* With the lock held. The first node whose wait can still be won, or NULL. Those before it go to
 * weft__node_dropped. */
weft__wait_node *weft__waitlist_claim(weft__waitlist *list)
{
    // BEGIN TASK 3.7
    while (list->nodes.first) {
        weft__wait_node *node = WEFT__CONTAINER(list->nodes.first, weft__wait_node, link);
        take_out(list, node);
        /* If we lose, the waiter may be reading `claimed` right now, so it is not written. */
        if (weft__claim(node->token)) {
            node->claimed = true;
            return node;
        }
        weft__node_dropped(node);
    }
    return NULL;
    // END TASK
}

/* With the lock held. Returns how many it woke. */
size_t weft__waitlist_wake_all(weft__waitlist *list, int result)
{
    // BEGIN TASK 3.7
    size_t woken = 0;
    for (weft__wait_node *node; (node = weft__waitlist_claim(list)); woken++)
        weft__deliver(node->token.waiter, result);
    return woken;
    // END TASK
}

/* Without the lock, after the park. Something else may have ended the wait, such as a timeout. */
void weft__waitlist_leave(weft__wait_node *node, weft__mutex *lock)
{
    // BEGIN TASK 3.7
    if (node->claimed)
        return;
    weft__lock(lock);
    if (node->list)
        take_out(node->list, node);
    weft__unlock(lock);
    // END TASK
}
