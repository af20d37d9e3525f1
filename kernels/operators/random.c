#include "spec/operators/random.h"

#include <math.h>

#include "kernels/kernel.h"
#include "spec/types/halves.h"

/* Number n of a stream is a hash of its key and n, so threads can draw in any order. */
typedef struct stream {
    const kernel_call *call;
    uint64_t key;
} stream;

/* Gives one element of the output. */
typedef struct distribution {
    double (*draw)(const stream *source, int64_t index);
} distribution;

/* The finalizer of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* In [0, 1), with so few digits that it stays below 1 as an f32. */
static double fraction(const stream *source, int64_t index)
{
    return (double)(mix(source->key + (uint64_t)index * 0x9e3779b97f4a7c15U) >> 40) * 0x1p-24;
}

static double draw_uniform(const stream *source, int64_t index)
{
    const random_attrs *attrs = source->call->attrs;
    return attrs->offset + attrs->scale * fraction(source, index);
}

/* The Box-Muller transform. */
static double draw_normal(const stream *source, int64_t index)
{
    const random_attrs *attrs = source->call->attrs;
    double radius = sqrt(-2 * log(1 - fraction(source, 2 * index)));
    return attrs->offset + attrs->scale * radius * cos(2 * M_PI * fraction(source, 2 * index + 1));
}

static double draw_bernoulli(const stream *source, int64_t index)
{
    return fraction(source, index) < tensor_number(source->call->inputs[0], index);
}

static double draw_class(const stream *source, int64_t index)
{
    const tensor *logits = source->call->inputs[0];
    int64_t classes = logits->shape[1];
    int64_t first = index / source->call->outputs[0]->shape[1] * classes;
    double largest = -INFINITY;
    for (int64_t i = 0; i < classes; i++)
        largest = fmax(largest, tensor_number(logits, first + i));
    double total = 0;
    for (int64_t i = 0; i < classes; i++)
        total += exp(tensor_number(logits, first + i) - largest);
    double left = total * fraction(source, index);
    int64_t chosen = 0;
    for (; chosen < classes - 1; chosen++) {
        left -= exp(tensor_number(logits, first + chosen) - largest);
        if (left < 0)
            break;
    }
    return (double)chosen;
}

static void draw_task(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const stream *source = context;
    const distribution *wanted = source->call->row_data;
    const tensor *y = source->call->outputs[0];
    for (int64_t i = begin; i < end; i++)
        element_set_number(y->dtype, y->data, i, wanted->draw(source, i));
}

static clika_status random_run(kernel_call *call)
{
    enum { DRAW_COST = 60 };
    const random_attrs *attrs = call->attrs;
    uint64_t place = attrs->seeded ? call->random->seeded++ : call->random->unseeded++;
    stream source = {call, mix(mix(float_to_bits(attrs->seed) + 1ULL) + place)};
    parallel_for(call, tensor_count(call->outputs[0]), DRAW_COST, draw_task, &source);
    return CLIKA_OK;
}

static const distribution uniform = {draw_uniform};
static const distribution normal = {draw_normal};
static const distribution bernoulli = {draw_bernoulli};
static const distribution multinomial = {draw_class};

const op_kernel random_kernels[] = {
    {"Bernoulli", random_run, .data = &bernoulli},
    {"Multinomial", random_run, .data = &multinomial},
    {"RandomNormal", random_run, .data = &normal},
    {"RandomNormalLike", random_run, .data = &normal},
    {"RandomUniform", random_run, .data = &uniform},
    {"RandomUniformLike", random_run, .data = &uniform},
    {0},
};
