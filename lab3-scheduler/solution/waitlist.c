/* The wait list. given/waiter.h has the structs, and lab 1's given/list.h the list operations. */
#include "todo.h"
#include "waiter.h"

// BEGIN TASK 3.8
static void take_out(weft__waitlist *list, weft__wait_node *node)
{
    weft__list_remove(&list->nodes, &node->link);
    node->list = NULL;
}
// END TASK

/* With the lock held. Appends `node` for the wait that `token` names, leaving its `data` alone. The
 * node may have been used before, and one wait may have nodes in several lists. */
void weft__waitlist_add(weft__waitlist *list, weft__wait_node *node, weft_token token)
{
    // BEGIN TASK 3.8
    node->list = list;
    node->token = token;
    node->claimed = false;
    weft__list_append(&list->nodes, &node->link);
    // END TASK
}

/* With the lock held. Takes nodes from the front until it wins one's wait, and returns that node
 * marked `claimed`, for the caller to deliver to; NULL if none is left. A node whose wait was over
 * is marked `dropped`, and after that its waiter may free it at any moment. */
weft__wait_node *weft__waitlist_claim(weft__waitlist *list)
{
    // BEGIN TASK 3.8
    while (list->nodes.first) {
        weft__wait_node *node = WEFT__CONTAINER(list->nodes.first, weft__wait_node, link);
        take_out(list, node);
        /* If we lose, the waiter may be reading `claimed` right now, so it is not written. */
        if (weft__claim(node->token)) {
            node->claimed = true;
            return node;
        }
        node->dropped = true;
    }
    return NULL;
    // END TASK
}

/* With the lock held. Wakes every waiter, in order, and returns how many waits it won. */
size_t weft__waitlist_wake_all(weft__waitlist *list, int result)
{
    // BEGIN TASK 3.8
    size_t woken = 0;
    for (weft__wait_node *node; (node = weft__waitlist_claim(list)); woken++)
        weft__deliver(node->token.waiter, result);
    return woken;
    // END TASK
}

/* For the waiter, after its park, without the lock: makes sure that the node is in no list.
 * Something else may have ended the wait, such as a timeout. If the node was claimed, this touches
 * neither the lock nor the list, which may have been freed. */
void weft__waitlist_leave(weft__wait_node *node, weft__mutex *lock)
{
    // BEGIN TASK 3.8
    if (node->claimed)
        return;
    weft__lock(lock);
    if (node->list)
        take_out(node->list, node);
    weft__unlock(lock);
    // END TASK
}
