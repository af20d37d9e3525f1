/* Measures how load and compile grow from 7,000 to 70,000 nodes, on graphs of several builds. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/compile/observed.h"
#include "spec/base/integers.h"
#include "tests/support/testing.h"

enum { FEW_NODES = 7000, MANY_NODES = 70000 };

/* A graph is its inputs and then one layer many times. In a layer, `$` is the result so far, `@` the next, and `#`
 * its number. */
typedef struct family {
    const char *name, *inputs, *layer, *bindings;
} family;

static const family families[] = {
    {"elementwise", "v0: f32[n, 8]", "@ = Mul(Tanh(Add($, #.5)), $)", "n=1:2:8"},
    {"transformer", "v0: f32[n, t, 8]",
     "@n = LayerNormalization($, f32[8]{random seed #})\n"
     "@q = Transpose<perm=[0,2,1,3]>(Reshape(MatMul(@n, f32[8,8]{random seed #}), Concat<axis=0>(Shape<end=2>($), "
     "[2, 4])))\n"
     "@a = MatMul(Softmax(Mul(MatMul(@q, Transpose<perm=[0,1,3,2]>(@q)), 0.5)), @q)\n"
     "@ = Add($, Gelu(MatMul(Reshape(Transpose<perm=[0,2,1,3]>(@a), Shape($)), f32[8,8]{random seed #})))",
     "n=1:1:4, t=1:16:64"},
    {"convolutions", "v0: f32[1, 4, h, w]",
     "@ = Relu(Add($, Conv<pads=[1,1,1,1]>($, f32[4,4,3,3]{random seed #}, f32[4]{random seed #})))",
     "h=8:16:32, w=8:16:32"},
    {"growing shapes", "v0: f32[n], m: f32[k]", "@ = Slice(Concat<axis=0>($, m), [1], [999], [0], [2])", NULL},
    {"branches", "v0: f32[n], c: bool[]",
     "@ = If<then_branch={@t = Neg($); output @t}, else_branch={@e = Abs($); output @e}>(c)", "n=1:2:8"},
    {"loops", "v0: f32[n], k: i64[]",
     "@ = Loop<body={input i: i64[], go: bool[], s: f32; @t = Neg(s); output go, @t}>(k, _, $)", "n=1:2:8"},
    {"many outputs", "v0: f32[n]", "@ = Add($, #.5); output @", "n=1:2:8"},
    {"many inputs", "v0: f32[n]", "input @i: f32[n]; @ = Add($, @i)", "n=1:2:8"},
};

static clika_string model_of(const family *kind, size_t layers)
{
    char *source;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    fprintf(out, "input %s\n", kind->inputs);
    for (size_t i = 0; i < layers; i++) {
        for (const char *at = kind->layer; *at; at++) {
            if (strchr("$@#", *at))
                fprintf(out, "%s%zu", *at == '#' ? "" : "v", i + (*at == '@'));
            else
                fputc(*at, out);
        }
        fputc('\n', out);
    }
    fprintf(out, "y = Neg(v%zu); output y", layers);
    fclose(out);
    clika_string bytes = model_bytes(source);
    free(source);
    return bytes;
}

static void require_ok(clika_status status, const clika_error *error)
{
    if (status == CLIKA_OK)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(1);
}

static clika_model *load(clika_string bytes)
{
    clika_model *model;
    clika_error error;
    require_ok(clika_model_load_memory(bytes.data, bytes.size, NULL, &model, &error), &error);
    return model;
}

static size_t nodes_in_a_layer(const family *kind)
{
    clika_model *model = load(model_of(kind, 1));
    size_t count = 0;
    for (size_t i = 0; clika_model_operator(model, i); i++)
        count += clika_model_operator(model, i)->count;
    clika_model_destroy(model);
    return count - 1;
}

typedef struct cost {
    double load_ms, compile_ms, megabytes;
} cost;

static double processor_ms(void)
{
    return 1e3 * (double)clock() / CLOCKS_PER_SEC;
}

static double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

static cost measure(const family *kind, size_t nodes)
{
    clika_string bytes = model_of(kind, nodes / nodes_in_a_layer(kind));
    const clika_specs *specs = kind->bindings ? specs_from_text(kind->bindings) : NULL;
    double resident = peak_megabytes();
    double start = processor_ms();
    clika_model *model = load(bytes);
    double loaded = processor_ms();
    clika_graph *compiled;
    clika_error error;
    require_ok(compile_observed(model, specs, &(clika_options){sizeof(clika_options), 1}, NULL, &compiled, &error),
               &error);
    return (cost){loaded - start, processor_ms() - loaded, peak_megabytes() - resident};
}

/* In a process of its own, whose peak memory is its own too. */
static cost measure_apart(const family *kind, size_t nodes)
{
    int ends[2];
    cost measured;
    fflush(stdout);
    if (pipe(ends) != 0)
        exit(1);
    if (fork() == 0) {
        measured = measure(kind, nodes);
        _exit(write(ends[1], &measured, sizeof measured) != sizeof measured);
    }
    close(ends[1]);
    if (read(ends[0], &measured, sizeof measured) != sizeof measured)
        exit(1);
    close(ends[0]);
    wait(NULL);
    return measured;
}

static void print_growth(double few, double many)
{
    printf("  %6.0f %6.0f %5.1fx", few, many, many / few);
}

int main(int argc, char **argv)
{
    printf("%d and %d nodes%22s%22s%22s\n", FEW_NODES, MANY_NODES, "load, ms", "compile, ms", "peak memory, MiB");
    for (const family *kind = families; kind < families + COUNT_OF(families); kind++) {
        if (argc > 1 && strcmp(argv[1], kind->name) != 0)
            continue;
        cost few = measure_apart(kind, FEW_NODES);
        cost many = measure_apart(kind, MANY_NODES);
        printf("%-20s", kind->name);
        print_growth(few.load_ms, many.load_ms);
        print_growth(few.compile_ms, many.compile_ms);
        print_growth(few.megabytes, many.megabytes);
        putchar('\n');
    }
    return 0;
}
