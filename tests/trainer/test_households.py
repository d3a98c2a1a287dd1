"""Sets of keywords, and several people under one name."""

import shutil

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.audio.sources import without_repeats
from tests.support import AUDIO, TAKES, assert_at, assert_refused, espeak, heard, in_a_room, needs_espeak, run, spoken


def said(text, voice="en-us"):
    return [
        in_a_room(espeak(text, voice, pitch, speed), pause_s=0.4)
        for pitch, speed in ((40, 150), (50, 170), (60, 160), (45, 180), (55, 140))
    ]


def names_heard(keywords, *texts, voice="en-us", **options):
    stream = in_a_room(*(espeak(text, voice, 52, 155) for text in texts))
    return [one.keyword for one in heard(earmark.Spotter(keywords, **options), stream) if one.accepted]


def test_a_set_from_folders_is_told_apart_even_alone(speech, tmp_path):
    for word in ("garden", "garage"):
        shutil.copytree(AUDIO / word, tmp_path / f"open the {word}")
    assert run("enroll", "--set", tmp_path).stdout.count("against 5 negatives") == 2
    for word in ("garden", "garage"):
        found = heard(earmark.Spotter(tmp_path / f"open the {word}.kws"), speech)
        assert_at(found, spoken(f"Open the {word}."), within=0.25)
        assert found[0].keyword == f"open the {word}"
    assert_refused(run("enroll", "--set", tmp_path / "open the garden"), "no folder of takes")
    assert run("enroll", "word", "--set", tmp_path).returncode == run("enroll").returncode == 2


@needs_espeak
@pytest.mark.parametrize(
    ("pair", "halves"),
    [
        (("turn on", "turn off"), ("turn", "on", "off")),
        (("OK Google", "Google OK"), ("OK", "Google")),
        (("momomo", "tatata"), ("mo", "ta")),
    ],
)
def test_only_the_right_one_of_a_pair_fires(base, pair, halves):
    keywords = earmark.enroll_set({text: said(text) for text in pair}, base=base)
    assert names_heard(keywords, *pair, *halves, *pair) == [*pair, *pair]


@needs_espeak
def test_a_keyword_inside_another_is_still_heard(base, caplog):
    texts = ("kitchen light", "kitchen light brighter")
    keywords = earmark.enroll_set({text: said(text) for text in texts}, base=base)
    assert names_heard(keywords, *texts) == list(texts)
    assert 'holds "kitchen light"' in caplog.text


def test_a_rival_that_is_the_same_word_makes_neither_deaf(base, takes, speech, caplog):
    keywords = earmark.enroll_set({"one": takes, "other": takes[::-1]}, base=base)
    assert [len(heard(earmark.Spotter(keyword), speech)) for keyword in keywords] == [2, 2]
    assert '"other" cannot be told from "one"' in caplog.text


def test_rates_and_switches_change_in_mid_stream(lantern, garden, garage, speech, backend):
    spotter, cut = (
        earmark.Spotter([lantern, garden, garage], backend=backend),
        int(spoken("Open the garage.")[0][0] * 16000),
    )
    spotter.switch("hey lantern", False)
    found = spotter.process(speech[:cut])
    spotter.switch("hey lantern", True)
    spotter.switch("open the garage", False)
    spotter.set_rates({"open the garden": 1e-30})
    assert [one.keyword for one in found + heard(spotter, speech[cut:])] == ["open the garden", "hey lantern"]
    with pytest.raises(earmark.EarmarkError, match="no keyword 'lamp'; choose from 'hey lantern'"):
        spotter.switch("lamp", True)


def test_a_family_is_a_template_a_subfolder_and_one_event_an_utterance(speech, tmp_path):
    shutil.copytree(TAKES, tmp_path / "one")
    shutil.copytree(TAKES, tmp_path / "two")
    shutil.copytree(AUDIO / "garden", tmp_path / "three")
    shutil.copytree(AUDIO / "garage", tmp_path / "negatives")
    earmark.enroll("home", tmp_path).save(tmp_path / "home.kws")
    family = earmark.Keyword.load(tmp_path / "home.kws")
    assert ([take.template for take in family.takes], family.negatives) == (np.repeat([0, 1, 2], 5).tolist(), 5)
    assert (tmp_path / "home.kws").stat().st_size <= 700_000
    for candidates in (False, True):
        found = [one for one in heard(earmark.Spotter(family, candidates=candidates), speech) if one.accepted]
        assert_at(found, sorted(spoken("Hey lantern.") + spoken("Open the garden.")))
    with pytest.raises(earmark.EarmarkError, match="takes by 5 people"):
        earmark.enroll("home", dict.fromkeys("abcde", TAKES))


def test_a_folder_called_room_holds_takes_unless_it_is_among_them(base, tmp_path):
    room = shutil.copytree(TAKES, tmp_path / "room")
    shutil.copytree(AUDIO / "garden", room / "negatives")
    for given in (room, sorted(room.iterdir())):
        keyword = earmark.enroll("room", given, base=base)
        assert (len(keyword.takes), keyword.negatives) == (5, 5)


def test_only_copies_are_dropped_from_files_of_one_size(tmp_path):
    for name, content in {"a": b"one", "b": b"two", "c": b"one", "d": b"three"}.items():
        (tmp_path / f"{name}.wav").write_bytes(content)
    kept = without_repeats([tmp_path, tmp_path / "d.wav", tmp_path / "missing.wav"])
    assert [file.stem for file in kept] == ["a", "b", "d", "missing"]


def test_a_family_shares_one_rate(base, lantern, takes):
    def scores(**voices):
        return earmark.enroll("home", voices, base=base).templates[0].calibration[1]

    solo, others = lantern.templates[0].calibration[1], [decode(path) for path in (AUDIO / "garden").iterdir()]
    np.testing.assert_allclose(scores(one=takes, same=takes), solo, atol=1e-5)
    np.testing.assert_allclose(scores(one=takes, other=others), solo - np.log10(2), atol=0.05)
