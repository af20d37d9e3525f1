"""Fetches SmolLM2-135M-Instruct, and writes whichever is missing of its ONNX file, and its GGUF file with test tokens.

usage: fetch_chat_model.py WORK_DIR MODEL.onnx
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from pydoc_data.topics import topics

import torch
import transformers as hf
from export import export_llama
from huggingface_hub import hf_hub_download

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def prose() -> str:
    """The plain paragraphs of Python's language reference, which every installation has, each once."""
    paragraphs = (
        " ".join(part.split()) for text in topics.values() for part in text.split("\n\n") if part[:1].isalpha()
    )
    plain = (text for text in paragraphs if text.endswith(".") and not re.search(r"[*=+|]{2}", text))
    return "\n\n".join(dict.fromkeys(plain))


def write_onnx(folder: Path, path: Path) -> None:
    export_llama(hf.LlamaForCausalLM.from_pretrained(folder, attn_implementation="eager", dtype=torch.float32), path)


def write_gguf(folder: Path, work: Path) -> None:
    tokens = hf.AutoTokenizer.from_pretrained(folder)(prose()).input_ids
    (work / "tokens.json").write_text(json.dumps(tokens))
    converter, unfinished = work / "source/convert_hf_to_gguf.py", work / "unfinished.gguf"
    subprocess.run([sys.executable, converter, folder, "--outtype", "f16", "--outfile", unfinished], check=True)
    unfinished.rename(work / "F16.gguf")


def main(work: Path, onnx: Path) -> None:
    (folder,) = {Path(hf_hub_download(NAME, file)).parent for file in FILES}
    if not onnx.exists():
        write_onnx(folder, onnx)
    if not (work / "F16.gguf").exists():
        write_gguf(folder, work)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
