"""Exports the models of the comparison: real architectures, seeded random weights, no downloads.

usage: export.py OUT_DIR [MODEL ...]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers as hf
from onnxruntime import quantization
from workloads import TOKENS, Feeds, pictures

Axes = dict[str, dict[int, str]]


def perturbed(net: torch.nn.Module) -> torch.nn.Module:
    """Biases start at 0 and scales at 1 or near 0, which would hide a kernel that drops them."""
    with torch.no_grad():
        for parameter in net.parameters():
            if parameter.squeeze().ndim == 1:
                parameter += 0.05 * torch.randn_like(parameter)
    return net


def export(
    net: torch.nn.Module, feeds: dict[str, torch.Tensor], outputs: list[str], axes: Axes, path: Path, opset: int = 17
) -> None:
    torch.onnx.export(
        net.eval(),
        tuple(feeds.values()),
        path,
        input_names=list(feeds),
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=opset,
        dynamo=False,
    )


def vision(name: str, path: Path, image_axes: dict[int, str]) -> None:
    net = torchvision.models.get_model(name)
    with torch.no_grad():
        for module in net.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                module.bias += 1  # keeps a random network from amplifying rounding errors layer by layer
            if isinstance(module, torch.nn.Linear):
                module.weight.normal_(0, module.in_features**-0.5)
        net.train()(torch.from_numpy(pictures(np.random.default_rng(0), 16)))  # sets the batch-norm statistics
    export(
        perturbed(net),
        {"input": torch.randn(2, 3, 224, 224)},
        ["logits"],
        {"input": image_axes, "logits": {0: "batch_size"}},
        path,
    )


class Encoder(torch.nn.Module):
    def __init__(self, config: hf.BertConfig) -> None:
        super().__init__()
        self.bert = hf.BertModel(config, add_pooling_layer=False)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> torch.Tensor:
        additive = (1.0 - mask[:, None, None, :].float()) * torch.finfo(torch.float32).min
        hidden = self.bert.embeddings(input_ids=ids, token_type_ids=types)
        return self.bert.encoder(hidden, attention_mask=additive).last_hidden_state


def encoder(path: Path, opset: int = 17, **size: int) -> None:
    ids = torch.randint(1000, (2, 9))
    feeds = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "token_type_ids": torch.zeros_like(ids)}
    axes = dict.fromkeys([*feeds, "last_hidden_state"], TOKENS)
    net = perturbed(Encoder(hf.BertConfig(attn_implementation="eager", **size)))
    export(net, feeds, ["last_hidden_state"], axes, path, opset)


class Decoder(torch.nn.Module):
    def __init__(self, llama: hf.LlamaForCausalLM) -> None:
        super().__init__()
        self.llama = llama

    def forward(
        self, ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        cache = hf.DynamicCache()
        for layer in range(len(past) // 2):
            cache.layers.append(hf.cache_utils.DynamicLayer())
            held = cache.layers[-1]
            held.keys, held.values, held.is_initialized = past[2 * layer], past[2 * layer + 1], True
        keys = torch.arange(mask.shape[1])
        queries = keys[past[0].shape[2] :]
        visible = (keys[None, :] <= queries[:, None])[None, None] & mask[:, None, None, :].bool()
        additive = torch.where(visible, 0.0, torch.finfo(torch.float32).min)
        out = self.llama(input_ids=ids, attention_mask=additive, position_ids=positions, past_key_values=cache)
        return out.logits, *(t for held in cache.layers for t in (held.keys, held.values))


def export_llama(llama: hf.LlamaForCausalLM, path: Path) -> None:
    """With the input names that Hugging Face exports use."""
    config = llama.config
    slots = [f"{layer}.{part}" for layer in range(config.num_hidden_layers) for part in ("key", "value")]
    feeds = {
        "input_ids": torch.randint(1000, (2, 5)),
        "attention_mask": torch.ones(2, 12, dtype=torch.int64),
        "position_ids": torch.arange(7, 12).repeat(2, 1),
    }
    feeds |= {
        f"past_key_values.{slot}": torch.randn(2, config.num_key_value_heads, 7, config.head_dim) for slot in slots
    }
    axes = {
        "input_ids": TOKENS,
        "position_ids": TOKENS,
        "logits": TOKENS,
        "attention_mask": {0: "batch_size", 1: "total_sequence_length"},
    }
    axes |= {f"past_key_values.{slot}": {0: "batch_size", 2: "past_sequence_length"} for slot in slots}
    axes |= {f"present.{slot}": {0: "batch_size", 2: "total_sequence_length"} for slot in slots}
    export(Decoder(llama), feeds, ["logits", *(f"present.{slot}" for slot in slots)], axes, path)


def decoder(path: Path) -> None:
    """A Llama of SmolLM2-135M's size."""
    config = hf.LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        attn_implementation="eager",
    )
    export_llama(perturbed(hf.LlamaForCausalLM(config)), path)


def minilm_int8(path: Path) -> None:
    quantization.quantize_dynamic(build("minilm", path.parent), path, weight_type=quantization.QuantType.QInt8)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.images = iter(pictures(np.random.default_rng(0), 16)[:, None])

    def get_next(self) -> Feeds | None:
        image = next(self.images, None)
        return None if image is None else {"input": image}


def resnet50_int8(path: Path) -> None:
    quantization.quantize_static(
        build("resnet50", path.parent),
        path,
        Calibration(),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}
ANY_IMAGE = {0: "batch_size", 2: "height", 3: "width"}
MODELS: dict[str, Callable[[Path], None]] = {
    "resnet50": lambda path: vision("resnet50", path, ANY_IMAGE),
    "mobilenet_v2": lambda path: vision("mobilenet_v2", path, ANY_IMAGE),
    "efficientnet_b0": lambda path: vision("efficientnet_b0", path, ANY_IMAGE),
    "convnext_tiny": lambda path: vision("convnext_tiny", path, ANY_IMAGE),
    "minilm": lambda path: encoder(path, **MINILM),
    "minilm_opset11": lambda path: encoder(path, 11, **MINILM),  # LayerNorm spelled out, as in older exports
    "bert_base": encoder,
    "llama_135m": decoder,
    "minilm_int8": minilm_int8,
    "resnet50_int8": resnet50_int8,
}


def build(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        torch.manual_seed(0)
        MODELS[name](path)
    return path


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for model in sys.argv[2:] or MODELS:
        print(build(model, out), flush=True)
