#include "runtime/cache/digest.h"

#include <stdatomic.h>
#include <string.h>

/* Chunks are hashed apart and their hashes summed, so threads can take them in any order. */
enum { CHUNK_BYTES = 128 << 10, PREFETCH_BYTES = 2 << 10 };

/* The fractions of the roots of 3 and 5. Both are odd, so multiplying by them loses nothing. */
#define FIRST_FACTOR UINT64_C(0xbb67ae8584caa73b)
#define SECOND_FACTOR UINT64_C(0x3c6ef372fe94f82b)

/* With either argument fixed, no two values of the other give the same result. */
static uint64_t absorb(uint64_t lane, uint64_t word)
{
    uint64_t sum = lane + word * FIRST_FACTOR;
    return (sum << 29 | sum >> 35) * SECOND_FACTOR;
}

/* Lets each bit reach every other, and loses none. */
static uint64_t scramble(uint64_t lane)
{
    for (int round = 0; round < 3; round++)
        lane = (lane ^ lane >> 31) * SECOND_FACTOR;
    return lane ^ lane >> 32;
}

static digest absorb_stripes(digest state, const char *data, size_t count)
{
    for (size_t i = 0; i < count; i++, data += sizeof state) {
        /* The hardware's prefetcher stops at each page. */
        __builtin_prefetch((const void *)((uintptr_t)data + PREFETCH_BYTES)); // NOLINT(performance-no-int-to-ptr)
        for (size_t lane = 0; lane < DIGEST_LANES; lane++) {
            uint64_t word;
            memcpy(&word, data + lane * sizeof word, sizeof word);
            state.lanes[lane] = absorb(state.lanes[lane], word);
        }
    }
    return state;
}

typedef struct hashing_job {
    const char *data;
    size_t bytes;
    _Atomic uint64_t sums[DIGEST_LANES];
} hashing_job;

static void hash_chunks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    hashing_job *job = context;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        const char *data = job->data + chunk * CHUNK_BYTES;
        size_t bytes = (size_t)min_i64(CHUNK_BYTES, (int64_t)job->bytes - chunk * CHUNK_BYTES);
        digest state;
        for (int64_t lane = 0; lane < DIGEST_LANES; lane++)
            state.lanes[lane] = scramble((uint64_t)(chunk * DIGEST_LANES + lane + 1));
        state = absorb_stripes(state, data, bytes / sizeof state);
        char rest[sizeof state] = {0};
        memcpy(rest, data + bytes - bytes % sizeof state, bytes % sizeof state);
        state = absorb_stripes(state, rest, 1);
        for (int lane = 0; lane < DIGEST_LANES; lane++)
            job->sums[lane] += scramble(state.lanes[lane]);
    }
}

digest digest_add(digest so_far, const void *data, size_t bytes, workers *threads)
{
    hashing_job job = {data, bytes};
    parallel_for(&(kernel_call){.workers = threads}, ceil_div((int64_t)bytes, CHUNK_BYTES), CHUNK_BYTES / 4,
                 hash_chunks, &job);
    for (int lane = 0; lane < DIGEST_LANES; lane++)
        so_far.lanes[lane] = scramble(absorb(absorb(so_far.lanes[lane], bytes), job.sums[lane]));
    /* Each lane has seen only its own words so far. */
    for (int step = 1; step < 2 * DIGEST_LANES; step++)
        so_far.lanes[step % DIGEST_LANES] =
            scramble(absorb(so_far.lanes[step % DIGEST_LANES], so_far.lanes[(step - 1) % DIGEST_LANES]));
    return so_far;
}
