"""Accuracy on recorded speech, which the synthesized audio of the other tests cannot guard.

The two Italian voices are from Debian's asterisk-core-sounds-it-g722 and asterisk-prompt-it-menardi-wav. No bundled
base has heard either, nor their language. Each month is enrolled from one take by one, and said by the other.
"""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import fftconvolve

import earmark
from earmark.audio.decoding import decode
from earmark.audio.mixing import diffuse_echo, looped, room_response, under
from tests.support import heard, in_a_room

SOUNDS = Path("/usr/share/asterisk/sounds")
ENROLS, SPEAKS = SOUNDS / "it_IT_m_Carlo", SOUNDS / "it_IT_f_Menardi"
MONTHS = (0, 1, 3, 7, 8, 9, 10, 11)
MOST_MISSED, MOST_FALSE_ALARMS = (20, 25, 55), 6
"""Percent in quiet, in a room and under a talker; and times the dial, as half of the talk is in the enrolled voice.
Each is about a third above what the bundled base gives."""
pytestmark = pytest.mark.skipif(not (ENROLS.exists() and SPEAKS.exists()), reason="needs Asterisk's Italian prompts")


@pytest.fixture(scope="module")
def keywords(base):
    return [earmark.enroll(f"{month}", ENROLS / f"digits/mon-{month}.g722", base=base) for month in MONTHS]


@pytest.fixture(scope="module")
def talk():
    """Voicemail's and the conference's prompts, in which no month is named."""
    files = [file for voice in (ENROLS, SPEAKS) for kind in ("vm", "conf") for file in sorted(voice.glob(f"{kind}-*"))]
    return np.concatenate([decode(file) for file in files])


def test_misses_stay_within_their_margin(keywords, talk):
    random, missed = np.random.default_rng(0), np.zeros(3)
    for keyword in keywords:
        spotter = earmark.Spotter(keyword, backend="numpy")
        word = in_a_room(decode(SPEAKS / f"digits/mon-{keyword.name}.wav"))
        for _ in range(5):
            room = room_response(diffuse_echo(random, 0.5, 8000), 0)
            talker = under(word, looped(talk, int(random.integers(len(talk))), len(word)), 12)
            missed += [not heard(spotter, one) for one in (word, fftconvolve(word, room), word + talker)]
    assert (100 * missed / len(MONTHS) / 5 <= MOST_MISSED).all(), 100 * missed / len(MONTHS) / 5


def test_false_alarms_stay_near_the_dial(keywords, talk):
    rate, hours = 5, len(talk) / 16000 / 3600
    found = heard(earmark.Spotter(keywords, false_alarms_per_hour=rate, candidates=True), talk)
    assert 0.2 < sum(one.accepted for one in found) / (rate * hours * len(keywords)) < MOST_FALSE_ALARMS
