"""The teacher: a Whisper layer's view of the clean corpus."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch

from earmark.device.errors import EarmarkError
from earmark.device.formats.files import replacing
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from earmark.trainer.base.corpus import Corpus
from earmark.trainer.base.kept_pieces import PIECE_FRAMES, PIECE_SAMPLES, kept_pieces, noisy_piece
from earmark.trainer.base.student import DEVICE, FAST_FLOAT
from earmark.trainer.base.targets import STUDIED_PIECES, Projection, fit_projection
from earmark.trainer.progress import Progress

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from transformers import AttentionInterface, WhisperFeatureExtractor, WhisperModel


def _head_by_head(
    _layer: object, query: Array, key: Array, value: Array, _mask: None, *, scaling: float, **_: object
) -> tuple[Array, None]:
    """Attention over one piece. On a CPU, torch's fused form takes twice as long."""
    heads = zip(query[0] * scaling, key[0], value[0], strict=True)
    return torch.stack([torch.softmax(asked @ keys.T, -1) @ values for asked, keys, values in heads], 1)[None], None


def _loaded(teacher: str) -> tuple[Any, Any]:
    AttentionInterface.register("head_by_head", _head_by_head)
    try:
        extract = WhisperFeatureExtractor.from_pretrained(teacher)
        whisper = WhisperModel.from_pretrained(teacher, use_safetensors=True, attn_implementation="head_by_head")
    except OSError as error:
        raise EarmarkError(f"{teacher}: the teacher cannot be loaded; give a Whisper model's name or folder") from error
    model = whisper.encoder.eval().to(DEVICE, FAST_FLOAT)
    # In the deeper models, the last layers tell words apart no better than those just before.
    model.layers = model.layers[: max(6, len(model.layers) * 5 // 6)]
    model.layer_norm = torch.nn.Identity()
    # Products are faster with the weights laid out by column.
    for weight in (one for one in model.layers.parameters() if one.ndim == 2):
        weight.data = weight.data.T.contiguous().T
    return extract, model


def teach(teacher: str, corpus: Corpus, folder: Path, outputs: int, progress: Progress) -> Array:
    """[frames, outputs]: what the student should make of each frame of the corpus's whole pieces."""
    (extract, model), pieces, chosen = _loaded(teacher), len(corpus) // PIECE_SAMPLES, folder / "projection.npz"

    @torch.inference_mode()
    def heard(index: int) -> Array:
        mel = extract(noisy_piece(corpus, index), sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        return model(mel.to(DEVICE, FAST_FLOAT)).last_hidden_state[0].half().cpu().numpy()

    studied_shape = (min(pieces, STUDIED_PIECES), PIECE_FRAMES, model.config.d_model)
    studied = kept_pieces(folder / "teacher.f16", studied_shape, heard, progress)
    if not chosen.exists():
        with replacing(chosen) as file:
            np.savez(file, *fit_projection(studied, corpus, outputs, progress))
    with np.load(chosen) as saved:
        project = Projection(*saved.values())

    def target(index: int) -> Array:
        return project(studied[index] if index < len(studied) else heard(index))

    return kept_pieces(folder / "targets.f16", (pieces, PIECE_FRAMES, outputs), target, progress).reshape(-1, outputs)
