"""Exports one model to ONNX. This is the only module that imports PyTorch, and it runs as a process of its own."""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import onnx
import torch
import transformers as hf
from merging import merge_decoders
from torch import Tensor

Axes = dict[int, str]
BATCH = {0: "batch_size"}
TOKENS = {0: "batch_size", 1: "sequence_length"}
PAST = {0: "batch_size", 2: "past_sequence_length"}
PRESENT = {0: "batch_size", 2: "total_sequence_length"}


class Traced(torch.nn.Module):
    """Gives a function of a network's the flat signature that the exporters need."""

    def __init__(self, network: torch.nn.Module, function: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.network = network
        self.function = function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.function(self.network, *inputs)


@dataclass
class Exporter:
    path: Path
    dynamo: bool

    def __call__(self, module: Traced, inputs: dict[str, tuple[Tensor, Axes]], outputs: dict[str, Axes]) -> None:
        examples = tuple(example for example, _ in inputs.values())
        axes = {name: axes for name, (_, axes) in inputs.items()}
        export = partial(
            torch.onnx.export, module.eval(), examples, self.path, input_names=list(inputs), output_names=list(outputs)
        )
        if self.dynamo:
            # onnxscript 0.5 gives two folded batch norms on one input the same bias, which breaks the model.
            optimize = not any(isinstance(part, torch.nn.BatchNorm2d) for part in module.modules())
            shapes = (tuple(axes.values()),)
            export(dynamo=True, dynamic_shapes=shapes, optimize=optimize, external_data=False, verbose=False)
        else:
            export(dynamo=False, dynamic_axes=axes | outputs, opset_version=17)


def classifier(repository: str, export: Exporter) -> None:
    network = hf.AutoModelForImageClassification.from_pretrained(repository)
    module = Traced(network, lambda net, pixels: (net(pixel_values=pixels).logits,))
    export(module, {"pixel_values": (torch.randn(2, 3, 224, 224), BATCH)}, {"logits": BATCH})


def filled_cache(tensors: tuple[Tensor, ...]) -> hf.DynamicCache:
    cache = hf.DynamicCache()
    for keys, values in zip(tensors[::2], tensors[1::2], strict=True):
        layer = hf.cache_utils.DynamicLayer()
        layer.keys, layer.values, layer.is_initialized = keys, values, True
        cache.layers.append(layer)
    return cache


def cache_tensors(cache: hf.DynamicCache) -> list[Tensor]:
    return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]


def causal_visibility(past: int, step: int) -> Tensor:
    keys = torch.arange(past + step)
    return (keys[None, :] <= keys[past:, None])[None, None]


def additive(visible: Tensor) -> Tensor:
    return torch.where(visible, 0.0, torch.finfo(torch.float32).min)


def decode(net: torch.nn.Module, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
    # The library's own mask takes shortcuts that a trace would freeze.
    visible = causal_visibility(past[0].shape[2], ids.shape[1]) & mask[:, None, None, :].bool()
    cache = filled_cache(past)
    result = net(input_ids=ids, attention_mask=additive(visible), position_ids=positions, past_key_values=cache)
    return result.logits, *cache_tensors(cache)


def decoder(repository: str, export: Exporter) -> None:
    network = hf.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    config = network.config
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    width = config.hidden_size // config.num_attention_heads
    slots = [f"{layer}.{part}" for layer in range(config.num_hidden_layers) for part in ("key", "value")]
    inputs = {
        "input_ids": (torch.randint(1000, (2, 5)), TOKENS),
        "attention_mask": (torch.ones(2, 12, dtype=torch.int64), {0: "batch_size", 1: "total_sequence_length"}),
        "position_ids": (torch.arange(7, 12).repeat(2, 1), TOKENS),
    }
    inputs |= {f"past_key_values.{slot}": (torch.randn(2, heads, 7, width), PAST) for slot in slots}
    export(Traced(network, decode), inputs, {"logits": TOKENS} | {f"present.{slot}": PRESENT for slot in slots})


def whisper_encoder(repository: str, export: Exporter) -> None:
    network = hf.WhisperModel.from_pretrained(repository).encoder
    module = Traced(network, lambda net, features: (net(features).last_hidden_state,))
    export(module, {"input_features": (torch.randn(2, 80, 3000), BATCH)}, {"last_hidden_state": BATCH})


def transcribe(net: torch.nn.Module, ids: Tensor, encoded: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
    """past holds the caches of self-attention, then those of cross-attention; at the first step it is empty."""
    own, cross = filled_cache(past[: len(past) // 2]), filled_cache(past[len(past) // 2 :])
    seen = past[0].shape[2] if past else 0
    caches = hf.EncoderDecoderCache(own, cross)
    caches.is_updated = dict.fromkeys(range(len(cross.layers)), True)
    logits = net(
        encoder_outputs=(encoded,),
        decoder_input_ids=ids,
        decoder_attention_mask=additive(causal_visibility(seen, ids.shape[1])),
        decoder_position_ids=torch.arange(seen, seen + ids.shape[1])[None],
        past_key_values=caches,
    ).logits
    return logits, *cache_tensors(own), *([] if past else cache_tensors(cross))


def whisper_decoder(repository: str, export: Exporter) -> None:
    network = hf.WhisperForConditionalGeneration.from_pretrained(repository)
    config = network.config
    heads, frames = config.decoder_attention_heads, config.max_source_positions
    width = config.d_model // heads
    own, cross = (
        [f"{layer}.{side}.{part}" for layer in range(config.decoder_layers) for part in ("key", "value")]
        for side in ("decoder", "encoder")
    )
    inputs = {
        "input_ids": (torch.randint(1000, (2, 3)), TOKENS),
        "encoder_hidden_states": (torch.randn(2, frames, config.d_model), BATCH),
    }
    outputs = {"logits": TOKENS} | {f"present.{slot}": PRESENT for slot in own}
    export(Traced(network, transcribe), inputs, outputs | {f"present.{slot}": BATCH for slot in cross})
    first = onnx.load(export.path)

    encoded = {0: "batch_size", 2: "encoder_sequence_length"}
    inputs |= {f"past_key_values.{slot}": (torch.randn(2, heads, 7, width), PAST) for slot in own}
    inputs |= {f"past_key_values.{slot}": (torch.randn(2, heads, frames, width), encoded) for slot in cross}
    export(Traced(network, transcribe), inputs, outputs)
    onnx.save(merge_decoders(first, onnx.load(export.path)), export.path)


RECIPES = {recipe.__name__: recipe for recipe in (classifier, decoder, whisper_encoder, whisper_decoder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("repository")
    parser.add_argument("exporter", choices=["script", "dynamo"])
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with torch.no_grad():
        RECIPES[arguments.recipe](arguments.repository, Exporter(arguments.path, arguments.exporter == "dynamo"))


if __name__ == "__main__":
    main()
