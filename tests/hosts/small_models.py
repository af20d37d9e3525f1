"""Models that are made when a test needs them, and ONNX Runtime as their reference."""

from functools import cache

import numpy as np
import onnx
import onnx.parser
import onnxruntime

VOCABULARY, WIDTH = 32, 8


def model(graph, **weight_shapes):
    """The bytes of a graph in ONNX's text form, with seeded weights of the given shapes."""
    parsed = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21], metadata_props: ["k": "v"]> {graph}')
    random = np.random.default_rng(0)
    for name, shape in weight_shapes.items():
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(random.normal(size=shape).astype("f"), name))
    return parsed.SerializeToString()


def reference(source):
    return onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])


def encoder():
    return model(
        """g (int64[batch_size, sequence_length] input_ids, int64[batch_size, sequence_length] attention_mask)
            => (float[batch_size, sequence_length, 8] last_hidden_state) {
            vectors = Gather(table, input_ids)
            mask = Cast<to=1>(attention_mask)
            context = Einsum<equation="bt,btw,bu->buw">(mask, vectors, mask)
            mixed = Add(vectors, context)
            last_hidden_state = MatMul(mixed, projection)
        }""",
        table=(VOCABULARY, WIDTH),
        projection=(WIDTH, WIDTH),
    )


def decoder():
    return model(
        """g (int64[batch_size, step] input_ids, float[batch_size, 1, past, 8] past_0)
            => (float[batch_size, step, 32] logits, float[batch_size, 1, total, 8] present_0)
            <int64[1] tokens_axis = {2}, int64[1] heads = {1}, int64 tokens = {2}> {
            vectors = Gather(table, input_ids)
            new = Unsqueeze(vectors, heads)
            present_0 = Concat<axis=2>(past_0, new)
            seen = ReduceSum(past_0, tokens_axis)
            running = CumSum(new, tokens)
            context = Add(seen, running)
            state = Squeeze(context, heads)
            bent = Sin(state)
            logits = MatMul(bent, projection)
        }""",
        table=(VOCABULARY, WIDTH),
        projection=(WIDTH, VOCABULARY),
    )


@cache
def decoder_reference():
    return reference(decoder())


def next_logits(tokens):
    """Of decoder(), with no cache."""
    feed = {"input_ids": np.array([tokens]), "past_0": np.zeros((1, 1, 0, WIDTH), "f")}
    return decoder_reference().run(["logits"], feed)[0][0, -1]


def greedy_tokens(prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(next_logits(tokens).argmax()))
    return tokens[len(prompt) :]


def beam_search(prompt, width, count):
    """Each beam's log probability and tokens, best first."""
    beams = [(0.0, [])]
    for _ in range(count):
        longer = []
        for score, tokens in beams:
            logits = next_logits(prompt + tokens).astype(float)
            gains = logits - np.logaddexp.reduce(logits)
            longer += [(score + gain, [*tokens, token]) for token, gain in enumerate(gains)]
        beams = sorted(longer, reverse=True)[:width]
    return beams


def recurrent():
    """It keeps a running sum, so a chunk's scores depend on the chunks before it."""
    return model(
        """g (float[1, length] samples, float[1, 1] level) => (float[1, length] scores, float[1, 1] next_level)
            <int64[1] last = {-1}, int64 time = {1}> {
            running = CumSum(samples, time)
            levels = Add(level, running)
            next_level = Gather<axis=1>(levels, last)
            scores = Sin(levels)
        }"""
    )


def classifier():
    return model(
        """g (float[batch, 3, 16, 16] picture) => (float[batch, 10] logits) {
            features = Conv<strides=[8, 8]>(picture, filters)
            bounded = Softsign(features)
            flat = Flatten(bounded)
            logits = MatMul(flat, classes)
        }""",
        filters=(2, 3, 8, 8),
        classes=(8, 10),
    )
