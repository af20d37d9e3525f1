"""Embeds the "text" column of Parquet files with Ray Data, on one clika session for each actor.

MODEL is an encoder as Hugging Face exports it, at a path that every node can read. Rows land in
OUTPUT/outcome=embedded, or with the reason in OUTPUT/outcome=refused. It needs ray[data] and tokenizers 1.0.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import clika
import numpy as np
import pyarrow as pa
import ray
from numpy.typing import NDArray
from tokenizers import Tokenizer

# For what the bound leaves out: Python, Arrow, the tokenizer and the rows in flight.
ACTOR_OVERHEAD_BYTES = 512 << 20
ROWS_PER_TASK = 1024

Outcome = NDArray[np.float32] | clika.OutOfProfile


@dataclass(frozen=True)
class Encoder:
    model: Path
    tokenizer: Path
    batch: int
    max_tokens: int
    budget: int  # of tokens in one run, padding included

    def open(self) -> clika.InferenceSession:
        usual_tokens = min(64, self.max_tokens)
        dims = {
            "batch_size": clika.Range(1, min(self.batch, self.budget // usual_tokens), self.batch),
            "sequence_length": clika.Range(1, usual_tokens, self.max_tokens),
        }
        return clika.InferenceSession(
            self.model,
            dims=dims,
            limits={("batch_size", "sequence_length"): self.budget},
            reads=[clika.Read("last_hidden_state", mask="attention_mask")],
            threads=1,
        )


class Embedder:
    def __init__(self, encoder: Encoder) -> None:
        self.batch = encoder.batch
        self.session = encoder.open()
        tokenizer = Tokenizer.from_file(str(encoder.tokenizer))
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()

    def embed(self, rows: list[list[int]]) -> NDArray[np.float32]:
        """The mean of each row's token vectors, at unit length."""
        lengths = np.array([len(row) for row in rows])
        mask = (np.arange(lengths.max()) < lengths[:, None]).astype(np.int64)
        ids = np.zeros_like(mask)
        ids[mask == 1] = np.concatenate(rows)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        feed = {port.name: inputs[port.name] for port in self.session.get_inputs()}
        (tokens,) = self.session.run(["last_hidden_state"], feed)
        sums = tokens.sum(axis=1)  # padding is read as zeros
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    def embed_or_refuse(self, rows: list[list[int]]) -> list[Outcome]:
        """A refusal comes before any work, so it costs little to halve a batch until it fits."""
        # Padding would hide a row without tokens, so it goes alone.
        if len(rows) == 1 or all(rows):
            try:
                return list(self.embed(rows))
            except clika.OutOfProfile as refusal:
                if len(rows) == 1:
                    return [refusal]
        half = len(rows) // 2
        return self.embed_or_refuse(rows[:half]) + self.embed_or_refuse(rows[half:])

    def __call__(self, table: pa.Table) -> pa.Table:
        rows = [self.tokenizer.encode(text).ids if text else [] for text in table["text"].to_pylist()]
        # Rows of like length need little padding.
        order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
        outcomes: list[Outcome] = []
        for start in range(0, len(order), self.batch):
            outcomes += self.embed_or_refuse([rows[index] for index in order[start : start + self.batch]])

        vectors = [None if isinstance(outcome, clika.OutOfProfile) else outcome for outcome in outcomes]
        reasons = [str(outcome) if isinstance(outcome, clika.OutOfProfile) else None for outcome in outcomes]
        return (
            table.take(order)
            .append_column("embedding", pa.array(vectors, pa.list_(pa.float32())))
            .append_column("reason", pa.array(reasons, pa.string()))
            .append_column("outcome", pa.array(["refused" if reason else "embedded" for reason in reasons]))
        )


def actor_bytes(encoder: Encoder) -> int:
    memory = encoder.open().memory
    if not memory.bounded:
        raise SystemExit(f"the model's memory has no bound: {memory.unbounded_reason}")
    return memory.weight_bytes + memory.session_bytes + ACTOR_OVERHEAD_BYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "tokenizer"):
        parser.add_argument(name, type=Path)
    for name in ("input", "output"):
        parser.add_argument(name)
    parser.add_argument("--batch", type=int, default=16, help="rows in one run")
    parser.add_argument("--max-tokens", type=int, default=256, help="longer rows are refused")
    parser.add_argument("--budget", type=int, default=4096, help="rows times tokens in one run")
    arguments = parser.parse_args()
    paths = arguments.model.resolve(), arguments.tokenizer.resolve()
    encoder = Encoder(*paths, arguments.batch, arguments.max_tokens, max(arguments.budget, arguments.max_tokens))

    needed = actor_bytes(encoder)
    print(f"each actor reserves {needed} bytes")
    # The pool grows while the cluster has a CPU and that much memory to spare.
    embedded = ray.data.read_parquet(arguments.input).map_batches(
        Embedder,
        fn_constructor_args=(encoder,),
        batch_size=ROWS_PER_TASK,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(min_size=1),
        num_cpus=1,
        memory=needed,
    )
    embedded.write_parquet(arguments.output, partition_cols=["outcome"])


if __name__ == "__main__":
    main()
