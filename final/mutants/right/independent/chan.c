/* Channels. A take always goes through the ring if there is one. */
#include <stdlib.h>

#include "chan_internal.h"

struct weft_chan {
    weft__chan_core core;
    bool closed;
    size_t capacity;
    size_t head, length;
    void **ring;
};

int weft_chan_create(weft_chan **out, size_t capacity)
{
    weft_chan *chan = calloc(1, sizeof *chan);
    if (!chan)
        return -ENOMEM;
    if (capacity && !(chan->ring = calloc(capacity, sizeof(void *)))) {
        free(chan);
        return -ENOMEM;
    }
    chan->capacity = capacity;
    *out = chan;
    return 0;
}

void weft_chan_destroy(weft_chan *chan)
{
    if (!chan)
        return;
    weft__check_unused(&chan->core.lock, &chan->core.senders, "channel");
    weft__check_unused(&chan->core.lock, &chan->core.receivers, "channel");
    free(chan->ring);
    free(chan);
}

static void push(weft_chan *chan, void *value)
{
    chan->ring[(chan->head + chan->length++) % chan->capacity] = value;
}

int weft__chan_put(weft_chan *chan, void *value, weft__wait_node **partner)
{
    *partner = NULL;
    if (chan->closed)
        return -EPIPE;
    if ((*partner = weft__waitlist_claim(&chan->core.receivers)))
        (*partner)->data = value;
    else if (chan->length < chan->capacity)
        push(chan, value);
    else
        return -EAGAIN;
    return 0;
}

int weft__chan_take(weft_chan *chan, void **value, weft__wait_node **partner)
{
    weft__wait_node *sender = *partner = weft__waitlist_claim(&chan->core.senders);
    if (chan->length) {
        *value = chan->ring[chan->head];
        chan->head = (chan->head + 1) % chan->capacity;
        chan->length--;
        if (sender)
            push(chan, sender->data);
    } else if (sender) {
        *value = sender->data;
    } else {
        return chan->closed ? -EPIPE : -EAGAIN;
    }
    return 0;
}

static int transfer(weft_chan *chan, bool sending, void **value, const weft_time *deadline)
{
    weft__chan_core *core = &chan->core;
    weft__wait_node *partner;
    void *carried = sending ? *value : NULL;
    weft__lock(&core->lock);
    int result = sending ? weft__chan_put(chan, carried, &partner)
                         : weft__chan_take(chan, &carried, &partner);
    if (result == -EAGAIN && deadline) {
        result = weft__wait_in(sending ? &core->senders : &core->receivers, &core->lock, &carried,
                               sending ? "sending" : "receiving", *deadline);
    } else {
        weft__unlock(&core->lock);
        weft__deliver_to(partner, 0);
    }
    if (result == 0 && value)
        *value = carried;
    return result;
}

int weft_chan_send_until(weft_chan *chan, void *value, weft_time deadline)
{
    return transfer(chan, true, &value, &deadline);
}

int weft_chan_recv_until(weft_chan *chan, void **value, weft_time deadline)
{
    return transfer(chan, false, value, &deadline);
}

int weft_chan_send(weft_chan *chan, void *value)
{
    return weft_chan_send_until(chan, value, WEFT_NEVER);
}

int weft_chan_recv(weft_chan *chan, void **value)
{
    return weft_chan_recv_until(chan, value, WEFT_NEVER);
}

int weft_chan_try_send(weft_chan *chan, void *value)
{
    return transfer(chan, true, &value, NULL);
}

int weft_chan_try_recv(weft_chan *chan, void **value)
{
    return transfer(chan, false, value, NULL);
}

int weft_chan_close(weft_chan *chan)
{
    weft__lock(&chan->core.lock);
    int result = chan->closed ? -EPIPE : 0;
    chan->closed = true;
    weft__waitlist_wake_all(&chan->core.receivers, -EPIPE);
    weft__waitlist_wake_all(&chan->core.senders, -EPIPE);
    weft__unlock(&chan->core.lock);
    return result;
}
