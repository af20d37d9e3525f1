"""Speech synthesis, voice detection and transcription. What Piper says is the input of the last two."""

import json
from functools import cache, partial
from pathlib import Path

import numpy as np
from clika import Decoder
from decoders import greedy
from engines import Array, Arrays, Engine, Profile, Reference
from sources import hub_file
from tokenizers import Tokenizer
from trial import EXPORTERS, Check, Result, Setup, largest_error, require, scaled_error

SENTENCE = "The quick brown fox jumps over the lazy dog."
PHONEMES = "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps ˌoʊvɚ ðə lˈeɪzi dˈɑːɡ."  # from espeak-ng --ipa
PIPER = "rhasspy/piper-voices"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
WHISPER = "openai/whisper-tiny"
PIPER_RATE = 22050
RATE = 16000


def output(name: str, inputs: Arrays, engine: Engine) -> Array:
    return engine(inputs)[name]


def piper_inputs() -> Arrays:
    codes = json.loads(hub_file(PIPER, f"{VOICE}.json").read_text())["phoneme_id_map"]
    ids = [codes[symbol][0] for symbol in "_".join(f"^{PHONEMES}$")]
    return {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.array([0, 1, 0], np.float32)}


def piper(setup: Setup) -> Result:
    profile = Profile({"batch_size": (1, 1, 1), "phonemes": (1, 128, 512)})
    pair = setup.open(hub_file(PIPER, VOICE), profile, bounded=False)  # the model chooses how long it speaks
    task = partial(output, "output", piper_inputs())
    found, expected = pair.run(task)
    return pair.result(task, scaled_error(found, expected), 1e-3, f"{found.size / PIPER_RATE:.1f} s of speech")


def kokoro(setup: Setup) -> Result:
    """Its excitation holds phases that jump between pi and -pi on rounding noise.
    So the pitch is compared, and then the speech that both engines make from the reference's excitation."""
    pitch, excitation = "/encoder/F0_proj/Conv_output_0", "/decoder/decoder/generator/Concat_3_output_0"
    source = hub_file(KOKORO, "onnx/model.onnx")
    profile = Profile({"sequence_length": (3, 64, 512)})
    codes = json.loads(hub_file(KOKORO, "tokenizer.json").read_text())["model"]["vocab"]
    inputs = {
        "input_ids": np.array([[codes[symbol] for symbol in f"${PHONEMES}$"]]),
        "style": np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }
    whole = setup.open(setup.cache.exposing(source, "kokoro-open.onnx", [pitch, excitation]), profile, bounded=False)
    found, expected = whole.clika(inputs), whole.reference(inputs)
    cut = setup.open(setup.cache.cut_at(source, "kokoro-cut.onnx", excitation), profile, bounded=False)
    speech = cut.run(partial(output, "waveform", inputs | {excitation: expected[excitation]}))
    error = float(np.max([scaled_error(found[pitch], expected[pitch]), scaled_error(*speech)]))
    return whole.result(partial(output, "waveform", inputs), error, 1e-3, "pitch, and speech from one excitation")


@cache
def recording() -> Array:
    """The sentence between two seconds of silence."""
    spoken = output("output", piper_inputs(), Reference(hub_file(PIPER, VOICE), Profile(), 1)).ravel()
    length = spoken.size * RATE // PIPER_RATE
    return np.pad(np.fft.irfft(np.fft.rfft(spoken), length), RATE).astype(np.float32)


def detect(engine: Engine) -> Array:
    chunk, context = 512, 64
    windows = np.lib.stride_tricks.sliding_window_view(recording(), context + chunk)[::chunk]
    return np.array([engine({"input": window[None], "sr": np.array(RATE)})["output"].item() for window in windows])


def silero(name: str, setup: Setup) -> Result:
    one = (1, 1, 1)
    entries = {"input": [one, (576, 576, 576)], "state": [(2, 2, 2), one, (128, 128, 128)]}
    path = setup.cache.wheel_file("silero-vad==6.3", f"silero_vad/data/{name}.onnx")
    pair = setup.open(path, Profile(entries=entries, links={"stateN": "state"}))
    found, expected = pair.run(detect)
    voiced = found.round()
    require(voiced.any() and not voiced[0] and not voiced[-1], "the speech was not told from the silence")
    return pair.result(
        detect, largest_error(found, expected), 1e-4, f"speech in {voiced.sum():.0f} of {voiced.size} chunks"
    )


def log_mel(setup: Setup) -> Arrays:
    def extract(path: Path) -> None:
        from transformers import WhisperFeatureExtractor

        np.save(path, WhisperFeatureExtractor()(recording(), sampling_rate=RATE, return_tensors="np").input_features)

    return {"input_features": np.load(setup.cache.made("log-mel.npy", extract))}


def whisper_encoder(exporter: str, setup: Setup) -> Result:
    pair = setup.open(setup.cache.export("whisper_encoder", WHISPER, exporter), Profile({"batch_size": (1, 1, 2)}))
    task = partial(output, "last_hidden_state", log_mel(setup))
    return pair.result(task, scaled_error(*pair.run(task)), 1e-3)


def whisper_decoder(exporter: str, setup: Setup) -> Result:
    encoder = Reference(setup.cache.export("whisper_encoder", WHISPER, exporter), Profile(), setup.threads)
    encoded = output("last_hidden_state", log_mel(setup), encoder)
    dims = {"batch_size": (1, 1, 1), "encoder_sequence_length": (0, 1500, 1500)}
    profile = Profile(dims, decoder=Decoder((0, 32, 447), (1, 1, 4), 448))
    pair = setup.open(setup.cache.export("whisper_decoder", WHISPER, exporter), profile)
    tokenizer = Tokenizer.from_file(str(hub_file(WHISPER, "tokenizer.json")))
    prompt = tokenizer.encode("<|startoftranscript|><|en|><|transcribe|><|notimestamps|>", add_special_tokens=False).ids

    def others(past: int, _step: int) -> Arrays:
        return {"encoder_hidden_states": encoded, "use_cache_branch": np.array([past > 0])}

    task = partial(greedy, prompt, len(tokenizer.encode(SENTENCE, add_special_tokens=False).ids), others)
    found, expected = pair.run(task)
    heard = tokenizer.decode(found.argmax(axis=1)).strip()
    require(np.array_equal(found.argmax(axis=1), expected.argmax(axis=1)), "the tokens differ")
    require(heard.split()[:3] == SENTENCE.split()[:3], f'heard "{heard}"')
    return pair.result(task, scaled_error(found, expected), 1e-4, f'"{heard}"')


CHECKS: dict[str, Check] = {
    "piper": piper,
    "kokoro": kokoro,
    "silero-vad": partial(silero, "silero_vad"),
    "silero-vad-16k": partial(silero, "silero_vad_16k_op15"),
    **{f"whisper-encoder-{exporter}": partial(whisper_encoder, exporter) for exporter in EXPORTERS},
    **{f"whisper-decoder-{exporter}": partial(whisper_decoder, exporter) for exporter in EXPORTERS},
}
