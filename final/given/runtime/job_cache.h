/* Spare jobs, so that submitting seldom calls malloc. Each worker has a cache. Since one worker may
 * only submit and another only run, caches trade whole bundles through their scheduler's depot. */
#ifndef WEFT__JOB_CACHE_H
#define WEFT__JOB_CACHE_H

#include "job.h"

#define WEFT__BUNDLE 128

typedef struct weft__job_depot {
    weft__mutex lock;
    weft__job *bundles; /* chained through each first job's `arg` */
    atomic_size_t count;
    size_t fewest; /* the lowest count since the last trim: that many were not needed */
} weft__job_depot;

/* For one thread at a time. */
typedef struct weft__job_cache {
    weft__job *loose; /* up to a bundle */
    size_t count;
    weft__job *bundle; /* a whole one, or NULL */
    weft__job_depot *depot;
} weft__job_cache;

WEFT__NOINLINE weft__job *weft__job_cache_refill(weft__job_cache *cache);
WEFT__NOINLINE void weft__job_cache_spill(weft__job_cache *cache);
void weft__job_cache_empty(weft__job_cache *cache);

/* Frees the bundles that have not been needed since the last call; returns how many jobs. */
size_t weft__job_depot_trim(weft__job_depot *depot);
void weft__job_depot_empty(weft__job_depot *depot);

/* NULL if there is no memory. */
static inline weft__job *weft__job_cache_take(weft__job_cache *cache)
{
    weft__job *job = cache->loose;
    if (WEFT__UNLIKELY(!job))
        return weft__job_cache_refill(cache);
    cache->loose = job->next;
    cache->count--;
    return job;
}

static inline void weft__job_cache_put(weft__job_cache *cache, weft__job *job)
{
    if (WEFT__UNLIKELY(cache->count == WEFT__BUNDLE))
        weft__job_cache_spill(cache);
    job->next = cache->loose;
    cache->loose = job;
    cache->count++;
}

#endif
