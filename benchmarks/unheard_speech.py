"""Join Debian's Italian recordings, a language that the base never heard, into one stream of unbroken speech.

    python -m benchmarks.unheard_speech CORPORA OUT.wav

Besides the packages that docs/model-card.md lists, CORPORA/debian holds `asterisk-prompt-it-menardi-wav` (8 kHz).
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.development_set import write_wav
from earmark.audio.decoding import decode
from earmark.device.stages.features import SAMPLE_RATE
from earmark.device.stages.ops import Array
from recipe import corpora

SOURCES = (
    "asterisk/sounds/it_IT_m_Carlo/**/*.g722",
    "asterisk/sounds/it_IT_f_Menardi/**/*.wav",
    "klettres/it/*/*.ogg",
    "ktuberling/sounds/it/*.wav",
    "tuxpaint/stamps/**/*_it.ogg",
)
LOUDEST_DB, SPEECH_WITHIN_DB = (-26, -14), 35
BLOCK_SAMPLES, MARGIN_BLOCKS = 512, 2


def _files(share: Path, pattern: str) -> list[Path]:
    files = [
        file for file in sorted(share.glob(pattern)) if not corpora.NOT_SPEECH.search(str(file.relative_to(share)))
    ]
    if not files:
        sys.exit(f"{share / pattern}: there are no such files; unpack their package with dpkg -x")
    return files


def _speech(file: Path, loudest_db: float) -> Array:
    """The recording at that level, less the silence at its ends, which would count as time without false alarms."""
    samples = decode(file)
    blocks = samples[: len(samples) // BLOCK_SAMPLES * BLOCK_SAMPLES].reshape(-1, BLOCK_SAMPLES)
    level_db = 10 * np.log10((blocks**2).mean(1) + 1e-12)
    first, last = np.flatnonzero(level_db > level_db.max() - SPEECH_WITHIN_DB)[[0, -1]]
    kept = blocks[max(first - MARGIN_BLOCKS, 0) : last + 1 + MARGIN_BLOCKS]
    return kept.ravel() * 10 ** ((loudest_db - level_db.max()) / 20)


def main(root: Path, out: Path) -> None:
    random, clips = np.random.default_rng(0), []
    for pattern in SOURCES:
        found = [_speech(file, random.uniform(*LOUDEST_DB)) for file in _files(root / "debian/usr/share", pattern)]
        print(f"{sum(map(len, found)) / SAMPLE_RATE / 60:5.1f} minutes in {len(found):3} files: {pattern}")
        clips += found
    write_wav(out, np.concatenate([clips[index] for index in random.permutation(len(clips))]))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
