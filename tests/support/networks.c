#include "tests/support/networks.h"

const char *const small_encoder =
    "input ids: i64[batch, tokens], mask: i64[batch, tokens]\n"
    "const words = f32[50,32]{random}; const places = f32[1,40,32]{random}\n"
    "const wq = f32[32,32]{random}; const wk = f32[32,32]{random}; const wv = f32[32,32]{random}\n"
    "const up = f32[32,96]{random}; const down = f32[96,32]{random}; const gain = f32[32]{random}\n"
    "x = LayerNormalization(Add(Gather(words, ids), Slice(places, [0], Shape<start=1>(ids), [1])), gain)\n"
    "heads = Concat<axis=0>(Shape(ids), [4, 8])\n"
    "q = Transpose<perm=[0,2,1,3]>(Reshape(MatMul(x, wq), heads))\n"
    "k = Transpose<perm=[0,2,3,1]>(Reshape(MatMul(x, wk), heads))\n"
    "v = Transpose<perm=[0,2,1,3]>(Reshape(MatMul(x, wv), heads))\n"
    "bias = Mul(Sub(1.0, Cast<to=f32>(Unsqueeze(mask, [1, 2]))), -10000.0)\n"
    "mixed = MatMul(Softmax(Add(Mul(MatMul(q, k), 0.1), bias)), v)\n"
    "h = LayerNormalization(Add(x, Reshape(Transpose<perm=[0,2,1,3]>(mixed), Shape(x))), gain)\n"
    "y = Add(h, MatMul(Gelu(MatMul(h, up)), down)); output y";

const char *const small_cnn =
    "input image: f32[batch, 3, height, width]\n"
    "a = Relu(Conv<pads=[1,1,1,1], strides=[2,2]>(image, f32[16,3,3,3]{random}, f32[16]{random}))\n"
    "b = Relu(Add(a, Conv<pads=[1,1,1,1]>(a, f32[16,16,3,3]{random})))\n"
    "c = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1], strides=[2,2]>(b)\n"
    "d = Clip(Conv<group=48, pads=[1,1,1,1]>(Conv(c, f32[48,16,1,1]{random}), f32[48,1,3,3]{random}), 0.0, 6.0)\n"
    "y = Gemm<transB=1>(Flatten(GlobalAveragePool(d)), f32[10,48]{random}); output y";

const char *const small_decoder =
    "input input_ids: i64[batch, tokens], attention_mask: i64[batch, total]\n"
    "input past_key_values.0.key: f32[batch, 2, past, 8], past_key_values.0.value: f32[batch, 2, past, 8]\n"
    "const words = f32[50,16]{random}; const wq = f32[16,16]{random}; const wk = f32[16,16]{random}\n"
    "const wv = f32[16,16]{random}; const head = f32[16,50]{random}\n"
    "x = Gather(words, input_ids); heads = Concat<axis=0>(Shape(input_ids), [2, 8])\n"
    "q = Transpose<perm=[0,2,1,3]>(Reshape(MatMul(x, wq), heads))\n"
    "present.0.key = Concat<axis=-2>(past_key_values.0.key, Transpose<perm=[0,2,1,3]>(Reshape(MatMul(x, wk), heads)))\n"
    "present.0.value = Concat<axis=2>(past_key_values.0.value, Transpose<perm=[0,2,1,3]>(Reshape(MatMul(x, wv), "
    "heads)))\n"
    "keys = Range(0, Gather(Shape(attention_mask), 1), 1)\n"
    "queries = Slice(keys, Shape<start=2, end=3>(past_key_values.0.key), [9223372036854775807])\n"
    "visible = And(LessOrEqual(keys, Unsqueeze(queries, [1])), Cast<to=bool>(Unsqueeze(attention_mask, [1, 2])))\n"
    "scores = Add(Mul(MatMul(q, Transpose<perm=[0,1,3,2]>(present.0.key)), 0.3), Where(visible, 0.0, -3.0e38))\n"
    "mixed = Transpose<perm=[0,2,1,3]>(MatMul(Softmax(scores), present.0.value))\n"
    "logits = MatMul(Add(x, Reshape(mixed, Concat<axis=0>(Shape(input_ids), [-1]))), head)\n"
    "output logits, present.0.key, present.0.value";
