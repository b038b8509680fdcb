#include <stdlib.h>

#include "job_cache.h"

static void free_chain(weft__job *job)
{
    while (job) {
        weft__job *next = job->next;
        free(job);
        job = next;
    }
}

static weft__job *take_bundle(weft__job_depot *depot)
{
    if (atomic_load_explicit(&depot->count, memory_order_relaxed) == 0)
        return NULL;
    weft__lock(&depot->lock);
    weft__job *bundle = depot->bundles;
    if (bundle) {
        depot->bundles = bundle->arg;
        if (--depot->count < depot->fewest)
            depot->fewest = depot->count;
    }
    weft__unlock(&depot->lock);
    return bundle;
}

weft__job *weft__job_cache_refill(weft__job_cache *cache)
{
    weft__job *job = cache->bundle ? cache->bundle : take_bundle(cache->depot);
    if (!job)
        return malloc(sizeof *job);
    cache->bundle = NULL;
    cache->loose = job->next;
    cache->count = WEFT__BUNDLE - 1;
    return job;
}

void weft__job_cache_spill(weft__job_cache *cache)
{
    weft__job_depot *depot = cache->depot;
    if (cache->bundle) {
        weft__lock(&depot->lock);
        cache->bundle->arg = depot->bundles;
        depot->bundles = cache->bundle;
        depot->count++;
        weft__unlock(&depot->lock);
    }
    cache->bundle = cache->loose;
    cache->loose = NULL;
    cache->count = 0;
}

void weft__job_cache_empty(weft__job_cache *cache)
{
    free_chain(cache->loose);
    free_chain(cache->bundle);
}

size_t weft__job_depot_trim(weft__job_depot *depot)
{
    weft__lock(&depot->lock);
    size_t unneeded = depot->fewest;
    depot->fewest = depot->count;
    weft__unlock(&depot->lock);
    for (size_t i = 0; i < unneeded; i++)
        free_chain(take_bundle(depot));
    return unneeded * WEFT__BUNDLE;
}

void weft__job_depot_empty(weft__job_depot *depot)
{
    while (depot->count > 0)
        free_chain(take_bundle(depot));
}
