#include "tests/support/random_graph.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/random_steps.h"

/* The mask has a length of its own, which is the height in most inputs and 1 in the others. */
enum { BATCH, HEIGHT, WIDTH, MASK_LENGTH };

static const char *const input_names[RANDOM_INPUT_COUNT] = {"x", "mask"};

static clika_range random_range(dice *random, int most)
{
    int min = one_in(random, 8) ? 0 : roll(random, 1, 3);
    int max = one_in(random, 6) ? (int)max_i64(min, 1) : roll(random, 3, most);
    return (clika_range){min, roll(random, (int)max_i64(min, 1), max), max};
}

static const char *binding_text(const char *dim, clika_range range)
{
    return text("%s=%d:%d:%d", dim, (int)range.min, (int)range.opt, (int)range.max);
}

static void choose_profile(random_graph *model, dice *random)
{
    clika_range *ranges = model->ranges;
    ranges[BATCH] = random_range(random, 3);
    ranges[HEIGHT] = random_range(random, model->has_width ? 14 : 70);
    ranges[WIDTH] = random_range(random, 18);
    ranges[MASK_LENGTH] = (clika_range){min_i64(ranges[HEIGHT].min, 1), ranges[HEIGHT].opt, ranges[HEIGHT].max};
    model->bindings = text("%s, %s, %s", binding_text("batch", ranges[BATCH]), binding_text("height", ranges[HEIGHT]),
                           binding_text("length", ranges[MASK_LENGTH]));
    if (model->has_width)
        model->bindings = text("%s, %s", model->bindings, binding_text("width", ranges[WIDTH]));
}

random_graph random_graph_of(int seed)
{
    static const int channel_counts[] = {1, 3, 8, 12, 16, 24, 34};
    growing_graph graph = {.random = {(uint64_t)seed}, .value_count = 1, .last_symbol = -RANDOM_DIM_COUNT};
    random_graph model = {.has_width = one_in(&graph.random, 2)};
    model.channels = PICK(&graph.random, channel_counts);
    choose_profile(&model, &graph.random);

    const grown_value picture = {"x", 4, {-BATCH, model.channels, -HEIGHT, -WIDTH}};
    const grown_value tokens = {"x", 3, {-BATCH, -HEIGHT, model.channels}};
    graph.values[0] = model.has_width ? picture : tokens;
    const char *shape =
        model.has_width ? text("%d, height, width", model.channels) : text("height, %d", model.channels);
    graph.statements = text("input x: f32[batch, %s], mask: bool[length]\nlength = Shape(mask)\n", shape);
    for (int steps = roll(&graph.random, 3, 12); steps > 0; steps--)
        grow_graph(&graph);

    const char *last = graph.values[graph.value_count - 1].name;
    const char *another = graph.values[roll(&graph.random, 0, graph.value_count - 2)].name;
    model.source = model.exposing_source = text("%soutput %s, %s", graph.statements, last, another);
    for (int i = 1; i < graph.value_count - 1; i++) {
        if (graph.values[i].name != another)
            model.exposing_source = text("%s, %s", model.exposing_source, graph.values[i].name);
    }
    return model;
}

/* ---- Inputs ---- */

static int64_t random_extent(dice *random, clika_range range)
{
    const int64_t choices[] = {range.min, range.opt, range.max};
    return one_in(random, 2) ? PICK(random, choices) : roll(random, (int)range.min, (int)range.max);
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t in_whole_pages(size_t bytes)
{
    return (size_t)round_up((int64_t)bytes, (int64_t)page_bytes());
}

static void scatter_extremes(const tensor *value, dice *random)
{
    static const float extremes[] = {NAN, INFINITY, -INFINITY};
    for (int left = roll(random, 1, 2); left > 0 && tensor_count(value) > 0; left--) {
        float extreme = PICK(random, extremes);
        ((float *)value->data)[roll(random, 0, (int)tensor_count(value) - 1)] = extreme;
    }
}

/* Its pages are read-only too, as the library never writes to an input. */
static clika_tensor fill_before_guard_page(tensor value, bool extreme, dice *random)
{
    size_t readable = in_whole_pages(tensor_bytes(&value));
    char *pages = mmap(NULL, readable + page_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    value.data = pages + readable - tensor_bytes(&value);
    for (int64_t i = 0, count = tensor_count(&value); i < count; i++) {
        if (value.dtype == CLIKA_BOOL)
            ((bool *)value.data)[i] = !one_in(random, 4);
        else
            ((float *)value.data)[i] = (float)roll(random, -1000, 1000) / 1000;
    }
    if (extreme)
        scatter_extremes(&value, random);
    assert_int_equal(mprotect(pages, readable, PROT_READ), 0);
    assert_int_equal(mprotect(pages + readable, page_bytes(), PROT_NONE), 0);
    return tensor_to_public(&value);
}

random_inputs random_inputs_for(const random_graph *model, bool extreme, dice *random)
{
    int64_t batch = random_extent(random, model->ranges[BATCH]);
    int64_t height = random_extent(random, model->ranges[HEIGHT]);
    tensor x = {CLIKA_F32, 3, {batch, height, model->channels}};
    if (model->has_width)
        x = (tensor){CLIKA_F32, 4, {batch, model->channels, height, random_extent(random, model->ranges[WIDTH])}};
    tensor mask = {CLIKA_BOOL, 1, {one_in(random, 4) ? 1 : height}};

    random_inputs inputs = {.shapes = text("x %s, mask %d", shape_to_text(x.rank, x.shape).text, (int)mask.shape[0])};
    inputs.tensors[0] = fill_before_guard_page(x, extreme, random);
    inputs.tensors[1] = fill_before_guard_page(mask, false, random);
    return inputs;
}

void random_inputs_release(const random_inputs *inputs)
{
    for (const clika_tensor *input = inputs->tensors; input < inputs->tensors + RANDOM_INPUT_COUNT; input++) {
        size_t readable = in_whole_pages(input->bytes);
        munmap((char *)input->data + input->bytes - readable, readable + page_bytes());
    }
}

clika_status run_random_inputs(clika_session *session, const random_inputs *inputs, clika_error *error)
{
    for (int i = 0; i < RANDOM_INPUT_COUNT; i++)
        TRY(clika_session_bind(session, input_names[i], &inputs->tensors[i], error));
    return clika_session_run(session, error);
}
