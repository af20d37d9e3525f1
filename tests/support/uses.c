#include "tests/support/uses.h"

#include "spec/base/integers.h"
#include "tests/support/networks.h"
#include "tests/support/scanner.h"
#include "tests/support/seeds.h"

static const char growing_loop[] =
    "input x: f32[n], trips: i64[]\n"
    "function my.Twice(a) -> b {b = Concat<axis=0>(a, a)}\n"
    "grown, sums = Loop<body={input i: i64[], go: bool[], v: f32\n"
    "    w = If<then_branch={t = my.Twice(v); output t}, else_branch={e = Neg(v); output e}>(Less(i, 2))\n"
    "    total = ReduceSum(w); output go, w, total}>(trips, _, x)\n"
    "y = Concat<axis=0>(Compress(grown, Greater(grown, 0.0)), Reshape(sums, [-1])); output y";

static const char words_and_lists[] =
    "input x: f32[n], words: string[2]\n"
    "list = SequenceInsert(SplitToSequence(x, Shape(NonZero(x))), x)\n"
    "parts, counts = StringSplit(StringConcat(words, Cast<to=string>(ReduceMax(x))))\n"
    "y = Concat<axis=0>(ConcatFromSequence<axis=0>(list), Cast<to=f32>(counts))\n"
    "output y, parts, list";

library_use prepare_use(library_use use)
{
    use.bytes = model_bytes(use.source);
    use.tensors = scan_tensor_list(use.inputs, true, &use.tensor_count);
    return use;
}

bool library_use_at(size_t index, library_use *use)
{
    const library_use uses[] = {
        {"encoder", small_encoder, "i64[2,24]{random}; i64[2,24]{1}", "batch"},
        {"cnn", small_cnn, "f32[2,3,24,20]{random}", "batch"},
        {"decoder", small_decoder, "i64[1,5]{random}; i64[1,5]{1}", "batch", .links_caches = true},
        {"loop", growing_loop, "f32[5]{random}; i64[]{5}", "n"},
        {"strings and sequences", words_and_lists, "f32[4]{1, 0, 2, 3}; string[2]{\"a b\", \"c \"}"},
        {"state", "input x: f32[2000], seen: f32[n]; all = Concat<axis=0>(seen, x); output all", "f32[2000]{random}",
         .link = {"all", "seen"}},
        {"unknown rank", "input x: f32; y = Softmax(MatMul(x, Transpose(x))); output y", "f32[40,30]{random}"},
        {"doubles", "input x: f64[n, 90]; y = MatMul(x, Tanh(f64[90,70]{random})); output y", "f64[16,90]{random}",
         "n"},
    };
    if (index < COUNT_OF(uses))
        *use = prepare_use(uses[index]);
    return index < COUNT_OF(uses);
}

static clika_status compile_model(const library_use *use, const clika_model *model, const clika_options *options,
                                  clika_graph **compiled, clika_error *error)
{
    clika_specs *caches = NULL;
    if (use->links_caches)
        TRY(clika_generate_kv_input_specs(model, (clika_range){0, 4, 20}, (clika_range){1, 1, 8}, 24, &caches, error));
    clika_specs *specs = clika_specs_create();
    if (use->links_caches)
        clika_specs_link_kv(clika_specs_merge(specs, caches));
    if (use->bound_dim)
        clika_specs_bind(specs, use->bound_dim, (clika_range){1, 2, 16});
    if (use->link[0])
        clika_specs_link(specs, use->link[0], use->link[1]);
    clika_status status = clika_compile(model, specs, options, compiled, error);
    clika_specs_destroy(specs);
    clika_specs_destroy(caches);
    return status;
}

clika_status compile_use(const library_use *use, const clika_options *options, clika_graph **compiled,
                         clika_error *error)
{
    clika_model *model;
    TRY(use->path ? clika_model_load(use->path, &model, error)
                  : clika_model_load_memory(use->bytes.data, use->bytes.size, NULL, &model, error));
    clika_status status = compile_model(use, model, options, compiled, error);
    clika_model_destroy(model);
    return status;
}

clika_status run_use(const library_use *use, const clika_graph *compiled, clika_session *session, uint64_t *digest,
                     clika_error *error)
{
    clika_session_reset(session);
    for (size_t i = 0; i < use->tensor_count; i++)
        TRY(clika_session_bind(session, clika_graph_input(compiled, i)->name, &use->tensors[i], error));
    TRY(clika_session_plan(session, error));
    TRY(clika_session_run(session, error));
    const clika_tensor *output = clika_session_output(session, 0);
    *digest = hash_of((clika_string){output->data, output->bytes});
    return CLIKA_OK;
}

clika_status perform_use(const library_use *use, const clika_options *options, uint64_t *digest, clika_error *error)
{
    clika_graph *compiled;
    TRY(compile_use(use, options, &compiled, error));
    clika_session *session;
    clika_status status = clika_session_create(compiled, NULL, &session, error);
    if (status == CLIKA_OK)
        status = run_use(use, compiled, session, digest, error);
    clika_seen_profile *seen = NULL;
    if (status == CLIKA_OK)
        status = clika_seen_profile_create(&session, 1, &seen, error);
    clika_seen_profile_destroy(seen);
    clika_session_destroy(session);
    clika_graph_destroy(compiled);
    return status;
}
