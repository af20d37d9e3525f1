"""Speech synthesis, voice detection and transcription. What Piper says is the input of the last two."""

import json
from functools import cache, partial
from pathlib import Path

import numpy as np
from clika import Decoder
from decoders import greedy
from engines import Array, Arrays, Engine, Profile, Reference, UnlinkedClika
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
BEAMS = 5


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


def whisper_start(exporter: str, setup: Setup) -> tuple[Array, Tokenizer, list[int]]:
    """The encoded recording, the tokenizer and the prompt."""
    encoder = Reference(setup.cache.export("whisper_encoder", WHISPER, exporter), Profile(), setup.threads)
    tokenizer = Tokenizer.from_file(str(hub_file(WHISPER, "tokenizer.json")))
    prompt = tokenizer.encode("<|startoftranscript|><|en|><|transcribe|><|notimestamps|>", add_special_tokens=False).ids
    return output("last_hidden_state", log_mel(setup), encoder), tokenizer, prompt


def whisper_profile(beams: int, *, link: bool = True) -> Profile:
    dims = {"batch_size": (1, beams, beams), "encoder_sequence_length": (0, 1500, 1500)}
    return Profile(dims, decoder=Decoder((0, 32, 447), (1, 1, 4), 448, link=link))


def whisper_decoder(exporter: str, setup: Setup) -> Result:
    encoded, tokenizer, prompt = whisper_start(exporter, setup)
    pair = setup.open(setup.cache.export("whisper_decoder", WHISPER, exporter), whisper_profile(1))

    def others(past: int, _step: int) -> Arrays:
        return {"encoder_hidden_states": encoded, "use_cache_branch": np.array([past > 0])}

    task = partial(greedy, prompt, len(tokenizer.encode(SENTENCE, add_special_tokens=False).ids), others)
    found, expected = pair.run(task)
    heard = tokenizer.decode(found.argmax(axis=1)).strip()
    require(np.array_equal(found.argmax(axis=1), expected.argmax(axis=1)), "the tokens differ")
    require(heard.split()[:3] == SENTENCE.split()[:3], f'heard "{heard}"')
    return pair.result(task, scaled_error(found, expected), 1e-4, f'"{heard}"')


def beam_search(prompt: list[int], count: int, encoded: Array, engine: Engine) -> Array:
    """A row for each beam, best first: its log probability, and then its tokens."""
    tokens, scores = np.array([prompt]), np.zeros(1)
    states = np.repeat(encoded, BEAMS, axis=0)
    for step in range(count):
        feed = {"encoder_hidden_states": states[: len(tokens)], "use_cache_branch": np.array([step > 0])}
        logits = engine(feed | {"input_ids": tokens[:, -1:] if step else tokens})["logits"][:, -1].astype(np.float64)
        totals = scores[:, None] + logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
        rows, chosen = np.unravel_index(np.argsort(-totals, axis=None)[:BEAMS], totals.shape)
        tokens, scores = np.column_stack([tokens[rows], chosen]), totals[rows, chosen]
        engine.reorder(rows)
    return np.column_stack([scores, tokens[:, len(prompt) :]])


def whisper_beams(exporter: str, setup: Setup) -> Result:
    encoded, tokenizer, prompt = whisper_start(exporter, setup)
    path = setup.cache.export("whisper_decoder", WHISPER, exporter)
    pair = setup.open(path, whisper_profile(BEAMS), rows=BEAMS)
    task = partial(beam_search, prompt, len(tokenizer.encode(SENTENCE, add_special_tokens=False).ids), encoded)
    found, expected = pair.run(task)
    unlinked = task(UnlinkedClika(path, whisper_profile(BEAMS, link=False), setup.threads))
    require(np.array_equal(found[:, 1:], unlinked[:, 1:]), "the tokens differ from those of unlinked caches")
    require(np.array_equal(found[:, 1:], expected[:, 1:]), "the tokens differ")
    heard = tokenizer.decode(found[0, 1:].astype(int)).strip()
    return pair.result(task, largest_error(found[:, 0], expected[:, 0]), 1e-3, f'{BEAMS} beams, "{heard}"')


CHECKS: dict[str, Check] = {
    "piper": piper,
    "kokoro": kokoro,
    "silero-vad": partial(silero, "silero_vad"),
    "silero-vad-16k": partial(silero, "silero_vad_16k_op15"),
    **{f"whisper-encoder-{exporter}": partial(whisper_encoder, exporter) for exporter in EXPORTERS},
    **{f"whisper-decoder-{exporter}": partial(whisper_decoder, exporter) for exporter in EXPORTERS},
    **{f"whisper-beams-{exporter}": partial(whisper_beams, exporter) for exporter in EXPORTERS},
}
