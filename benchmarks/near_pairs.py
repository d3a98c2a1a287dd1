"""Whether a keyword that is enrolled alone fires on a near word in the same voice. The speech is Piper's."""

import logging

import numpy as np

import earmark
from earmark.audio.mixing import under
from earmark.device.stages.ops import Array
from recipe.synthesized_audio import PACES, RATE, VOICES, say

PAIRS = {"turn on": "turn off", "snowboy": "snowball", "computer": "commuter"}
_random = np.random.default_rng(0)


def _said(voice: str, text: str) -> list[Array]:
    clips = (np.pad(say(voice, f"{text}.", pace), RATE).astype(np.float32) for pace in PACES)
    return [clip + under(clip, _random.standard_normal(len(clip), np.float32), 50) for clip in clips]


def main() -> None:
    logging.getLogger("earmark").setLevel(logging.ERROR)
    for word, near in PAIRS.items():
        fired = dict.fromkeys((word, near), 0)
        for voice in VOICES:
            spotter = earmark.Spotter(earmark.enroll(word, _said(voice, word), sample_rate=RATE), sample_rate=RATE)
            for text in fired:
                fired[text] += sum(bool(spotter.process(clip) + spotter.flush()) for clip in _said(voice, text))
        print(f'Of {len(VOICES) * len(PACES)} each, "{word}" fires on {fired}', flush=True)


if __name__ == "__main__":
    main()
