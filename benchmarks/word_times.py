"""Model-labelled word times: CTC forced alignment of transcripts with wav2vec 2.0. Needs the `train` extra."""

import json
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.decoding import decode
from earmark.device.formats.files import replacing
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

MODEL = "facebook/wav2vec2-base-960h"
FRAME_S = 0.02
BLANK = 0
Times = list[tuple[float, float]]
"""For each word of a transcript, the start of its first letter and the end of its last, in seconds."""


@cache
def _recognizer() -> tuple[Any, Any]:
    from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

    model = Wav2Vec2ForCTC.from_pretrained(MODEL, use_safetensors=True)
    return Wav2Vec2Processor.from_pretrained(MODEL), model.eval().bfloat16()


def _best_path(log_probabilities: Array, tokens: list[int]) -> Array:
    """The state of each frame. State 2i + 1 is token i, and the even states are the blanks around the tokens."""
    labels = np.full(2 * len(tokens) + 1, BLANK)
    labels[1::2] = tokens
    # Only a blank between two different tokens may be skipped.
    skip_cost = np.where(labels[2:] != labels[:-2], 0, np.inf)
    # Rows: the score of staying in a state, of coming from the one before, and of skipping one.
    ways = np.full((3, len(labels)), -np.inf)
    ways[0, :2] = 0
    steps = []
    for frame in log_probabilities:
        steps.append(ways.argmax(0))
        score = ways.max(0) + frame[labels]
        ways[0], ways[1, 1:], ways[2, 2:] = score, score[:-1], score[:-2] - skip_cost
    path = [len(labels) - 2 + ways[0, -2:].argmax()]
    for step in steps[:0:-1]:
        path.append(path[-1] - step[path[-1]])
    return np.array(path[::-1])


def align(samples: Array, words: list[str]) -> Times:
    # Times that are already known need no torch.
    import torch

    processor, model = _recognizer()
    heard = processor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_values
    with torch.inference_mode():
        log_probabilities = model(heard.bfloat16()).logits[0].float().log_softmax(-1).numpy()
    tokens = processor.tokenizer.convert_tokens_to_ids([letter for word in words for letter in f"{word}|"])
    path, lengths = _best_path(log_probabilities, tokens), np.array([len(word) for word in words])
    separators = np.cumsum(lengths + 1) - 1
    starts, stops = np.searchsorted(path, 2 * (separators - lengths) + 1), np.searchsorted(path, 2 * separators)
    return [(round(start * FRAME_S, 2), round(stop * FRAME_S, 2)) for start, stop in zip(starts, stops, strict=True)]


def word_times(transcripts: Mapping[Path, list[str]], cache_file: Path) -> dict[Path, Times]:
    """Transcripts are in capitals. The cache knows a recording by its file's name alone."""
    known = json.loads(cache_file.read_text()) if cache_file.exists() else {}
    if missing := [file for file in transcripts if file.name not in known]:
        try:
            for file in missing:
                known[file.name] = align(decode(file), transcripts[file])
        finally:
            with replacing(cache_file) as saved:
                saved.write(json.dumps(known).encode())
    return {file: [(start, stop) for start, stop in known[file.name]] for file in transcripts}
