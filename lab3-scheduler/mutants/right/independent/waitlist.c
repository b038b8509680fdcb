#include "waiter.h"

void weft__waitlist_add(weft__waitlist *list, weft__wait_node *node, weft_token token)
{
    *node = (weft__wait_node){.list = list, .token = token, .data = node->data};
    weft__list_append(&list->nodes, &node->link);
}

weft__wait_node *weft__waitlist_claim(weft__waitlist *list)
{
    while (!weft__waitlist_is_empty(list)) {
        weft__wait_node *node = WEFT__CONTAINER(list->nodes.first, weft__wait_node, link);
        weft__list_remove(&list->nodes, &node->link);
        node->list = NULL;
        if (weft__claim(node->token)) {
            node->claimed = true;
            return node;
        }
        node->dropped = true;
    }
    return NULL;
}

size_t weft__waitlist_wake_all(weft__waitlist *list, int result)
{
    size_t count = 0;
    for (weft__wait_node *node; (node = weft__waitlist_claim(list)); count++)
        weft__deliver(node->token.waiter, result);
    return count;
}

void weft__waitlist_leave(weft__wait_node *node, weft__mutex *lock)
{
    if (node->claimed)
        return;
    weft__lock(lock);
    if (node->list)
        weft__list_remove(&node->list->nodes, &node->link);
    node->list = NULL;
    weft__unlock(lock);
}
