"""What people's rooms, voices and habits do to a keyword. Other such tests stand beside the part that they try."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.signal import butter, fftconvolve, sosfilt

import earmark
from earmark.audio.decoding import at_rate, decode
from tests.support import AUDIO, SPEECH, TAKES, assert_at, espeak, heard, in_a_room, needs_espeak, prose, spoken

LANTERNS = spoken("Hey lantern.")


def utterance(speech, span):
    return speech[int(span[0] * 16000) : int(span[1] * 16000)] / np.float32(32768)


@needs_espeak
def test_hours_of_talk_give_about_the_rate_asked_for(lantern, garden, garage):
    spotter = earmark.Spotter([lantern, garden, garage], candidates=True)
    scores, hours = [], 0
    for number, voice in enumerate(["en-us", "en-gb+f3", "de+m3", "es+f2"]):
        talk = espeak(prose(2000 * number, 1200), voice, speed=175)
        scores += [one.score for one in heard(spotter, talk)]
        hours += 3 * len(talk) / 16000 / 3600
    assert hours > 1
    assert (np.array(scores) >= -np.log10(0.5)).sum() <= 3
    assert 10 < (np.array(scores) >= -np.log10(100)).sum() / hours < 300


@pytest.mark.parametrize("kind", ["claps", "typing", "music"])
def test_household_sounds_do_not_fire(lantern, garden, kind):
    random, time_s = np.random.default_rng(0), np.arange(4000) / 16000
    if kind == "music":
        notes = (110 * 2 ** (random.integers(36, size=(3, 1, 1)) / 12) * np.arange(1, 5)[:, None] for _ in range(480))
        sound = np.concatenate([np.sin(2 * np.pi * hz * time_s).sum((0, 1)) * np.exp(-6 * time_s) / 30 for hz in notes])
    else:
        per_s, decay = (2, 40) if kind == "claps" else (8, 300)
        hits = random.random(120 * 16000) < per_s / 16000
        sound = np.clip(fftconvolve(hits, random.normal(0, 0.3, 4000) * np.exp(-decay * time_s)), -1, 1)
    assert heard(earmark.Spotter([lantern, garden]), sound) == []


def test_another_microphone_across_the_room(lantern, speech):
    random, time_s = np.random.default_rng(0), np.arange(6400) / 16000
    echo = random.normal(size=6400) * 10 ** (-3 * time_s / 0.4)
    far = speech / 32768 + fftconvolve(speech / 32768, echo / np.linalg.norm(echo))[: len(speech)]
    tinny = sosfilt(butter(2, (350, 4500), "bandpass", fs=16000, output="sos"), far) / 20
    assert_at(heard(earmark.Spotter(lantern), tinny + random.normal(0, 2e-4, len(tinny))), LANTERNS, within=0.25)


def test_the_keyword_runs_straight_into_a_command(lantern, speech):
    word, command = utterance(speech, LANTERNS[0]), utterance(speech, spoken("Open the garden.")[0])
    found = heard(earmark.Spotter(lantern), np.concatenate([word, command, word]))
    length_s, total_s = len(word) / 16000, (2 * len(word) + len(command)) / 16000
    assert_at(found, [(0, length_s), (total_s - length_s, total_s)])


def test_a_childs_voice(takes, speech):
    """Played a third faster, a voice has a child's pitch and formants."""
    keyword = earmark.enroll("word", [at_rate(take, 12000) for take in takes])
    found = heard(earmark.Spotter(keyword), at_rate(speech / np.float32(32768), 12000))
    assert_at(found[:1], [np.multiply(LANTERNS[0], 0.75)])


@needs_espeak
def test_a_tonal_word_under_its_own_name():
    def say(text, pitch=50, speed=150):
        return espeak(text, "cmn-latn-pinyin", pitch, speed)

    takes = [in_a_room(say("ni3 hao3 xiao3 deng1", 40 + 5 * n, 170 - 8 * n), pause_s=0.4) for n in range(5)]
    stream = in_a_room(say("jin1 tian1 tian1 qi4 hen3 hao3"), say("ni3 hao3 xiao3 deng1"), say("ni3 hao3 ma5"))
    assert [one.keyword for one in heard(earmark.Spotter(earmark.enroll("你好小灯", takes)), stream)] == ["你好小灯"]


def test_pausing_at_the_detection_and_resuming_gives_no_second_event(lantern, speech, backend):
    spotter, after = earmark.Spotter(lantern, backend=backend), decode(AUDIO / "garden/1.ogg")
    assert any(spotter.process(speech[at : at + 160]) for at in range(0, len(speech), 160))
    assert heard(spotter, after) == []


def test_an_hour_of_silence_changes_no_score(lantern, speech):
    spotter = earmark.Spotter(lantern)
    fresh = heard(spotter, speech)
    assert [one for _ in range(60) for one in spotter.process(bytes(2 * 60 * 16000))] == []
    assert [(one.score, round(one.end - 3600, 3)) for one in heard(spotter, speech)] == [
        (x.score, x.end) for x in fresh
    ]


def test_years_without_a_candidate_overflow_nothing(lantern, speech, backend):
    spotter = earmark.Spotter(lantern, backend=backend)
    fresh, years_s = heard(spotter, speech), 10 * 365 * 86400
    spotter._machine.set("elapsed", np.float32([years_s * 50]))
    spotter._frames = years_s * 50
    assert [(one.score, round(one.end - years_s, 3)) for one in heard(spotter, speech)] == [
        (x.score, x.end) for x in fresh
    ]


def test_nothing_opens_a_socket(tmp_path):
    script = f"""
import sys
sys.addaudithook(lambda event, args: event.startswith("socket.") and print(event))
import earmark
print(len(list(earmark.detect(earmark.Spotter(earmark.enroll("word", {str(TAKES)!r})), {str(SPEECH)!r}))))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "2\n"
