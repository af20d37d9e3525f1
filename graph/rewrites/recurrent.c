/* Recurrent layers with constant weights become clika.Recurrent, which reads them packed. */
#include "spec/operators/recurrent.h"

#include "graph/rewriter/rewrite.h"
#include "spec/operators/products.h"

static bool pack_recurrent(builder *b, const match *m, value **results)
{
    const node *layer = match_root(m);
    if (!b->graph->target.tuned)
        return decline(m, "these kernels take no packed recurrent weights");
    if (matched(m, "w")->type.dtype != CLIKA_F32)
        return decline(m, "the recurrent layer is not of f32");
    if (layer->deferred)
        return decline(m, "the recurrent layer's shapes are known only during the run");
    recurrent_attrs attrs = *(const recurrent_attrs *)layer->attrs;
    attrs.packed = true;
    value *inputs[RECURRENT_PEEPHOLES + 1];
    for (int32_t i = 0; i < layer->input_count; i++) {
        inputs[i] = layer->inputs[i];
        if (i == RECURRENT_W || i == RECURRENT_R)
            inputs[i] = BUILD_WITH(b, "clika.PackWeights", (&(pack_weights_attrs){WEIGHTS_F32, true}), inputs[i]);
    }
    build_node(b, "clika.Recurrent", &attrs, inputs, layer->input_count, results, layer->output_count);
    return true;
}

const rewrite_rule recurrent_lowering_rules[] = {
    {"pack-recurrent", "GRU|LSTM|RNN(_, #w, #r, ...)", .build_all = pack_recurrent},
    {0},
};
