"""clients.py RUNTIME CLIENT FILE: uses a package as its own manual does, and saves what it gives and the time taken."""

import importlib
import pickle
import sys
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

ROOT = Path(__file__).parents[2]
SENTENCES = ["The quick brown fox jumps over the lazy dog.", "Invoice 20481 is due on Friday.", "Memory is known."]
VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
MINILM = "Xenova/all-MiniLM-L6-v2"


def rapidocr(folder):
    import rapidocr
    from PIL import Image, ImageDraw, ImageFont

    page = Image.new("RGB", (720, 240), "white")
    for line, sentence in enumerate(SENTENCES):
        ImageDraw.Draw(page).text((20, 25 + 70 * line), sentence, "black", ImageFont.load_default(30))
    # With the packaged models named, it downloads none.
    models = Path(rapidocr.__file__).with_name("models")
    paths = {f"{part}.model_path": str(*models.glob(f"*_{part.lower()}_*.onnx")) for part in ("Det", "Cls", "Rec")}
    engine = rapidocr.RapidOCR(params={**paths, "Global.log_level": "error"})

    def read():
        result = engine(np.array(page))
        return {"texts": list(result.txts), "boxes": result.boxes, "scores": np.array(result.scores)}

    return read


def magika(folder):
    from magika import Magika

    engine = Magika()
    names = ["README.md", "CMakeLists.txt", "tools/check", "runtime/options.c", "tests/clients/clients.py"]

    def identify():
        results = engine.identify_paths([ROOT / name for name in names])
        return {"labels": [str(r.output.label) for r in results], "scores": np.array([r.score for r in results])}

    return identify


def piper(folder):
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(hf_hub_download(*VOICE), hf_hub_download(VOICE[0], VOICE[1] + ".json"))
    noiseless = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)

    def speak():
        chunks = voice.synthesize(" ".join(SENTENCES), noiseless)
        return {"audio": np.concatenate([chunk.audio_float_array for chunk in chunks])}

    return speak


def silero_vad(folder):
    """It listens to what piper said on ONNX Runtime, between silences."""
    import torch
    from silero_vad import get_speech_timestamps, load_silero_vad

    spoken = pickle.loads((folder / "piper-onnxruntime").read_bytes())[0]["audio"]
    resampled = np.interp(np.arange(0, len(spoken), 22050 / 16000), np.arange(len(spoken)), spoken)
    audio = torch.from_numpy(np.tile(np.pad(resampled, 16000), 2).astype("f"))
    model = load_silero_vad(onnx=True)

    def listen():
        return {"stretches": get_speech_timestamps(audio, model), "scores": model.audio_forward(audio, 16000).numpy()}

    return listen


def fastembed(folder):
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"):
        snapshot = Path(hf_hub_download(MINILM, name)).parent
    hf_hub_download(MINILM, "onnx/model.onnx")
    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, normalization=True, sources=ModelSource(MINILM), dim=384)
    engine = TextEmbedding(MINILM, cache_dir=str(folder), specific_model_path=str(snapshot))
    return lambda: {"vectors": np.array(list(engine.embed(SENTENCES * 8)))}


def optimum(folder):
    """An encoder, and a decoder whose caches go from one IOBinding to the next."""
    import torch
    from optimum.onnxruntime import ORTModelForCausalLM, ORTModelForFeatureExtraction
    from transformers import LlamaConfig, LlamaForCausalLM

    snapshot = Path(hf_hub_download(MINILM, "config.json")).parent
    hf_hub_download(MINILM, "onnx/model.onnx")
    encoder = ORTModelForFeatureExtraction.from_pretrained(snapshot, subfolder="onnx", use_io_binding=True)
    if not (folder / "exported").exists():
        torch.manual_seed(0)
        sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4}
        LlamaForCausalLM(LlamaConfig(999, **sizes, initializer_range=0.2)).save_pretrained(folder / "llama")
        ORTModelForCausalLM.from_pretrained(folder / "llama", export=True).save_pretrained(folder / "exported")
    decoder = ORTModelForCausalLM.from_pretrained(folder / "exported", use_io_binding=True)
    ids = torch.tensor([[504, 357, 282, 464, 314]])
    feed = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}

    def compute():
        vectors = encoder(**feed, token_type_ids=torch.zeros_like(ids)).last_hidden_state.numpy()
        return {"vectors": vectors, "tokens": decoder.generate(**feed, max_new_tokens=8, do_sample=False).tolist()}

    return compute


CLIENTS = {client.__name__: client for client in (rapidocr, magika, piper, silero_vad, fastembed, optimum)}


def main():
    runtime, name, result_file = sys.argv[1:]
    sys.modules["onnxruntime"] = importlib.import_module(runtime)
    use = CLIENTS[name](Path(result_file).parent)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = use()
        times.append(time.perf_counter() - start)
    Path(result_file).write_bytes(pickle.dumps((result, min(times))))


if __name__ == "__main__":
    main()
