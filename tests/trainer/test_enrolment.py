import shutil
from dataclasses import replace

import numpy as np
import pytest

from earmark import EarmarkError, Keyword, Spotter, classify, enroll
from earmark.audio import samples
from earmark.audio.decoding import decode
from earmark.device.formats.int8 import quantize
from earmark.device.methods.aligned.model import Network
from earmark.device.stages.ops import NUMPY
from earmark.trainer.aligned.negatives import embeddings
from tests.support import (
    AUDIO,
    TAKES,
    UNGUARDED_RATE,
    assert_at,
    at_rate,
    espeak,
    heard,
    in_a_room,
    needs_espeak,
    pcm,
    spoken,
    write_audio,
)

OTHER_VOICES_S = [
    float(line.split()[0]) + 0.85 * ("dark" in line) for line in samples.TRANSCRIPT.read_text().splitlines()[3::2]
]
LANTERNS = spoken("Hey lantern.")


def assert_works(keyword, speech):
    assert_at(heard(Spotter([keyword]), speech), LANTERNS)


def test_files_and_arrays_give_the_same_keyword(lantern, takes, speech):
    assert heard(Spotter([enroll("hey lantern", takes)]), speech) == heard(Spotter([lantern]), speech)


def test_int16_stereo_arrays_at_another_rate(takes, speech):
    arrays = [np.stack([pcm(at_rate(take, 44100))] * 2, 1) for take in takes]
    assert_works(enroll("word", arrays, sample_rate=44100), speech)


@pytest.mark.parametrize(("count", "kept"), [(1, 1), (2, 2), (8, 8), (200, 10)])
def test_any_number_of_takes(takes, speech, count, kept):
    keyword = enroll("word", (takes * 40)[:count])
    assert (len(keyword.takes), len(keyword.templates)) == (kept, 1)
    assert_works(keyword, speech)


@pytest.mark.parametrize("trim_s", [0, 0.25])
def test_one_recording_of_five_repetitions(takes, speech, trim_s):
    cut = int(trim_s * 16000)
    keyword = enroll("word", np.concatenate([take[cut : len(take) - cut] for take in takes]))
    assert [take.used for take in keyword.takes] == [True] * 5
    assert_works(keyword, speech)


def test_takes_with_long_lead_ins_hiss_and_clicks(lantern, takes, speech):
    random, untidy = np.random.default_rng(0), []
    for take in takes:
        padded = np.pad(take, (40_000, 24_000)) + random.normal(0.02, 0.004, len(take) + 64_000)
        padded[8000:8080] += 0.9 * random.choice([-1, 1], 80)
        untidy.append(padded)
    keyword = enroll("word", untidy)
    np.testing.assert_allclose([t.duration_s for t in keyword.takes], [t.duration_s for t in lantern.takes], atol=0.1)
    assert_works(keyword, speech)


def test_takes_trimmed_to_the_word(takes, speech):
    loud = [np.flatnonzero(np.abs(take) > 0.02) for take in takes]
    assert_works(enroll("word", [take[at[0] : at[-1]] for take, at in zip(takes, loud, strict=True)]), speech)


def test_a_folder_of_oddly_named_files(tmp_path, speech):
    (tmp_path / "takes").mkdir()
    for take, name in zip(
        TAKES.iterdir(), ["no suffix", "a:b.OGG", "%d.ogg", "takes/تسجيل.wav", "-x.ogg"], strict=True
    ):
        shutil.copy(take, tmp_path / name)
    for clutter in (".DS_Store", "._a.wav", "Thumbs.db", "notes.txt", "word.kws"):
        (tmp_path / clutter).write_text("not audio")
    keyword = enroll("word", tmp_path)
    assert len(keyword.takes) == 5
    assert_works(keyword, speech)


def test_a_take_of_another_word_is_named_and_left_out(speech, caplog):
    stray = AUDIO / "garden/1.ogg"
    keyword = enroll("word", [TAKES, stray])
    assert [take.used for take in keyword.takes] == [True] * 5 + [False]
    assert f"{stray}: left out" in caplog.text
    assert_works(keyword, speech)


def test_three_of_one_word_and_two_of_another_are_refused_and_sorted(takes):
    with pytest.raises(EarmarkError, match=r"go together: \(take 1, take 2, take 3\) and \(take 4, take 5\)"):
        enroll("word", takes[:3] + [decode(AUDIO / f"garage/{n}.ogg") for n in (1, 2)])


@needs_espeak
@pytest.mark.parametrize("count", [2, 5])
def test_different_words_are_refused(count):
    words = ("banana", "kitchen light", "motorcycle", "elephant", "good evening")[:count]
    with pytest.raises(EarmarkError, match="not all of one word"):
        enroll("word", [in_a_room(espeak(word)) for word in words])


def test_a_near_word_among_the_takes_is_left_out():
    keyword = enroll("word", [AUDIO / "garden", AUDIO / "garage/1.ogg"])
    assert [take.used for take in keyword.takes] == [True] * 5 + [False]


@pytest.mark.parametrize("gap_s", [0.05, 0.3, 1.2])
def test_the_word_is_found_amid_talk_and_noises(lantern, takes, speech, gap_s):
    random, gap, talk = np.random.default_rng(0), np.zeros(int(gap_s * 16000)), speech / 32768
    cough = random.normal(0, 0.2, 4000) * np.hanning(4000)
    around = [
        (talk[35_000:70_000], cough),
        (cough, talk[135_000:150_000]),
        (talk[70_000:88_000], talk[150_000:175_000]),
    ]
    loud = [np.flatnonzero(np.abs(take) > 0.005) for take in takes]
    untidy = [
        in_a_room(np.concatenate([before, gap, take[at[0] : at[-1]], gap, after]), pause_s=0.5)
        for take, at, (before, after) in zip(takes, loud, [*around, (cough, gap), (gap, cough[::-1])], strict=True)
    ]
    used = [take.duration_s for take in enroll("word", untidy).takes if take.used]
    np.testing.assert_allclose(used, [take.duration_s for take in lantern.takes], atol=0.15)
    assert_works(enroll("word", untidy), speech)


def test_a_keyword_that_does_not_fire_on_its_takes_is_an_error(base):
    # Calibrated on speech that is all the keyword, the dial takes it for a false alarm.
    frames = embeddings(Network(NUMPY, base.model), np.concatenate([decode(file) for file in TAKES.iterdir()] * 12))
    with pytest.raises(EarmarkError, match=r"\d\.ogg: .word. does not fire on these"):
        enroll("word", TAKES, base=replace(base, calibration=quantize(NUMPY, frames)))


@pytest.mark.parametrize("times", [1, 40])
def test_a_long_negative_that_says_the_keyword_does_not_deafen_it(lantern, speech, caplog, times):
    random, others = np.random.default_rng(0), decode(samples.SPEECH)
    by_others = [others[int(start * 16000) - 4000 : int(start * 16000) + 20_000] for start in OTHER_VOICES_S]
    said = [by_others[n % 2] + random.normal(0, 0.02, 24_000) for n in range(times)]
    keyword = enroll("word", TAKES, negatives=in_a_room(speech[32_000:100_000] / 32768, *said, pause_s=1))
    assert times == 1 or "were not learnt against" in caplog.text
    assert len(heard(Spotter(keyword), others)) == 3
    assert min(one.score for one in heard(Spotter(keyword), in_a_room(said[0]))) > 1


def test_a_long_negative_of_a_near_word_is_learnt_against(speech):
    near = in_a_room(*(decode(file) for file in (AUDIO / "garage").iterdir()))
    assert_at(heard(Spotter([enroll("word", AUDIO / "garden", negatives=near)]), speech), spoken("Open the garden."))


def test_a_clipped_take_is_named(takes, caplog):
    enroll("word", [*takes[:4], np.clip(takes[4] * 30, -1, 1)])
    assert "take 5" in caplog.text
    assert "clipped" in caplog.text


def test_a_short_keyword_is_warned_of(takes, caplog):
    enroll("word", [take[: np.flatnonzero(np.abs(take) > 0.02)[0] + 3500] for take in takes])
    assert "the keyword is short" in caplog.text


def test_good_takes_draw_no_warning(caplog):
    assert min(take.consistency for take in enroll("word", TAKES).takes) > 0.6
    assert caplog.text == ""


def test_negatives_stop_a_near_word_and_keep_the_keyword(garden, speech):
    assert len(heard(Spotter([garden], false_alarms_per_hour=UNGUARDED_RATE), speech)) == 2
    taught = enroll("word", AUDIO / "garden", negatives=[AUDIO / "garage/1.ogg", AUDIO / "garage/2.ogg"])
    assert_at(heard(Spotter([taught], false_alarms_per_hour=UNGUARDED_RATE), speech), spoken("Open the garden."))


def test_a_clear_word_with_another_ending_or_none_is_rejected_without_negatives(garden, speech):
    assert_at(heard(Spotter([garden]), speech), spoken("Open the garden."))
    ((start, end),) = spoken("Open the garden.")
    broken_off = speech[round(start * 16000) : round((start + 0.7 * (end - start)) * 16000)] / np.float32(32768)
    assert heard(Spotter([garden]), in_a_room(broken_off)) == []


def test_a_pause_between_the_words_is_forgiven(lantern, speech):
    start, end = (round(time_s * 16000) for time_s in spoken("Hey lantern.")[0])
    hey, rest = np.split(speech[start - 1600 : end + 1600] / np.float32(32768), [1600 + (end - start) // 4])
    assert len(heard(Spotter([lantern]), in_a_room(hey, rest, pause_s=0.4))) == 1


def test_a_negative_that_is_the_keyword_is_refused():
    with pytest.raises(EarmarkError, match=r"3\.ogg.*holds the keyword"):
        enroll("word", TAKES, negatives=[AUDIO / "garden", TAKES / "3.ogg"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda take: take[:0], "no samples"),
        (lambda take: take[8000:8800], "only 0.05 s"),
        (np.zeros_like, "silent"),
        (lambda take: take / 3000, "too faint"),
        (lambda take: np.random.default_rng(0).normal(0, 0.05, 32000), "steady noise"),
        (lambda take: 0.3 * np.sin(np.arange(32000) / 10), "steady noise"),
        (lambda take: take * np.nan, "NaN"),
        (lambda take: np.stack([take, take]), "shape"),
        (lambda take: decode(AUDIO / "speech.ogg")[28000:90000], "may last 2 s"),
    ],
)
def test_an_unusable_take_is_named(takes, make, cause):
    with pytest.raises(EarmarkError, match=f"take 2.*{cause}"):
        enroll("word", [takes[0], make(takes[1])])


def test_no_takes(tmp_path):
    with pytest.raises(EarmarkError, match="no takes"):
        enroll("word", [])
    with pytest.raises(EarmarkError, match="holds no audio"):
        enroll("word", tmp_path)


def test_an_overlong_recording_is_refused(tmp_path):
    with pytest.raises(EarmarkError, match="longer than 10 minutes"):
        enroll("word", write_audio(tmp_path / "long.wav", np.ones(16000 * 620, np.int16)))


@needs_espeak
def test_a_keyword_learnt_for_sentences_takes_in_less_silence_and_stands_out_in_them(tmp_path):
    takes = [in_a_room(espeak("water", pitch=pitch, speed=230)) for pitch in (40, 45, 50, 55, 60)]
    enroll("water", takes, in_sentences=True).save(tmp_path / "water.kws")
    learnt, plain = Keyword.load(tmp_path / "water.kws"), enroll("water", takes)
    assert (learnt.in_sentences, plain.in_sentences) == (True, False)
    assert learnt.templates[0].length_frames < plain.templates[0].length_frames
    lines = [in_a_room(espeak(f"the old {word} was wet", speed=230)) for word in ("water", "window")]
    said, unsaid = (choice.scores["water"] for choice in classify(learnt, lines))
    assert said > unsaid + 1


@needs_espeak
def test_a_near_word_may_be_a_negative_and_then_scores_lower(caplog):
    takes = [in_a_room(espeak("kitchen light", pitch=pitch)) for pitch in (40, 45, 50, 55, 60)]
    near = [in_a_room(espeak(f"kitchen {word}")) for word in ("night", "right")]
    taught, plain = enroll("light", takes, negatives=near), enroll("light", takes)
    assert "very like the keyword" in caplog.text
    for after, before in zip(classify(taught, near), classify(plain, near), strict=True):
        assert after.scores["light"] < before.scores["light"] - 1
    assert classify(taught, in_a_room(espeak("kitchen light", pitch=52)))[0].keyword == "light"
