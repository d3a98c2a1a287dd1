"""Real keywords, through the function and the command."""

import base64
import io
import shutil
import wave
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.evaluate.evaluating import evaluate_keywords
from earmark.evaluate.reports.html import write_report
from earmark.evaluate.reports.text import as_text
from tests.support import AUDIO, SPEECH, TAKES, assert_refused, events, run, spoken, write_audio

LINES = ("Hey lantern.", "Open the garden.")


@pytest.fixture
def talk(tmp_path):
    lines = (f"{start}\t{end}\t{line}\n" for line in LINES for start, end in spoken(line))
    (tmp_path / "talk.txt").write_text("".join(lines))
    return shutil.copy(SPEECH, tmp_path / "talk.ogg")


@pytest.fixture
def hiss(tmp_path):
    return write_audio(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 32000))


def counts(measures):
    trials = measures.trials
    return len(trials.scores), int(np.sum(~trials.detected)), trials.false_alarms


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_keyword_is_found_when_clean_and_lost_in_loud_noise(lantern, talk, hiss):
    clean, faint, loud = evaluate_keywords(lantern, talk, noise=hiss, snrs_db=[40, -20], resamples=0).results
    assert [counts(one.overall) for one in (clean, faint, loud)] == [(2, 0, 0), (2, 0, 0), (2, 2, 0)]
    assert clean.overall.figures["auc"].value == clean.overall.figures["atwv"].value == 1
    assert [one.start for one in loud.worst_misses] == [start for start, _ in spoken(LINES[0])]


def test_a_folder_per_word_with_a_damaged_file(lantern, tmp_path):
    shutil.copytree(TAKES, tmp_path / "Hey-Lantern"), shutil.copytree(AUDIO / "garage", tmp_path / "garage")
    (tmp_path / "garage/0.wav").write_bytes(b"RIFF")
    evaluation = evaluate_keywords(lantern, tmp_path, resamples=0)
    assert counts(evaluation.results[0].overall) == (5, 0, 0)
    assert len(evaluation.results[0].overall.trials.other_scores) == 5
    assert "0.wav: cannot be decoded" in as_text(evaluation)


def test_background_alone_gives_false_alarms_at_the_dial(lantern):
    strict, usual = (
        evaluate_keywords(lantern, background=SPEECH, false_alarms_per_hour=rate, resamples=0) for rate in (1e-30, 0.5)
    )
    assert [counts(one.results[0].overall) for one in (strict, usual)] == [(0, 0, 0), (0, 0, 2)]
    assert list(usual.results[0].overall.figures) == ["false_alarms_per_hour"]


def test_two_keywords_of_one_name_are_measured_apart_and_fused(lantern, takes, talk):
    histogram = earmark.enroll(lantern.name, takes, method="histogram")
    first, second, fused = evaluate_keywords([lantern, histogram], talk, weight=0.75, resamples=0).results
    assert [one.system for one in (first, second, fused)] == ["first", "second", "fused"]
    # The histogram keyword decides late, at a pause, but its hit still lies on the word.
    assert np.isfinite(second.overall.trials.scores).all()
    expected = 0.75 * first.overall.trials.scores + 0.25 * second.overall.trials.scores.clip(-3)
    np.testing.assert_allclose(fused.overall.trials.scores, expected)
    with pytest.raises(earmark.EarmarkError, match="only two"):
        evaluate_keywords([lantern] * 3, talk)


@pytest.mark.parametrize("format", ["tables", "onnx"])
def test_a_bundle_scores_as_its_keyword_does(lantern, talk, tmp_path, format):
    earmark.export_bundle([lantern], tmp_path / "bundle", profile="pi-4", format=format, with_enrolment=False)
    own, bundled = (evaluate_keywords(one, talk, resamples=0).results[0] for one in (lantern, tmp_path / "bundle"))
    np.testing.assert_allclose(bundled.overall.trials.scores, own.overall.trials.scores, atol=1e-3)


def test_the_page_stands_alone_and_keeps_names_as_text(lantern, tmp_path):
    name = '<script>$\\x$ "灯"</script>'
    (tmp_path / "<b>.txt").write_text(f"8.5\t9.5\t{name}\n3\t4\t<i>\n", encoding="utf-8")
    evaluation = evaluate_keywords(replace(lantern, name=name), shutil.copy(SPEECH, tmp_path / "<b>.ogg"), resamples=3)
    write_report(evaluation, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not page.tags & {"script", "i"}
    assert {name, str(tmp_path / "<b>.ogg")} <= set(page.texts)
    kinds = [source.partition(";")[0] for source in page.sources]
    assert kinds[:5] == ["data:image/svg+xml"] * 2 + ["data:audio/wav"] * 3
    assert set(kinds[5:]) <= {"data:audio/wav"}
    with wave.open(io.BytesIO(base64.b64decode(page.sources[2].partition(",")[2]))) as miss:
        heard = np.frombuffer(miss.readframes(-1), "<i2") / 32767
    np.testing.assert_allclose(heard, decode(SPEECH)[8 * 16000 : 10 * 16000], atol=1e-4)


def test_the_command_gives_the_same_figures_for_a_keyword_and_for_its_saved_hits(lantern_file, talk, tmp_path):
    saved, page = tmp_path / "saved.jsonl", tmp_path / "report.html"
    saved.write_text(run("detect", talk, "--keyword", lantern_file, "--json", "--candidates").stdout)
    common = ("evaluate", talk, "--json", "--resamples", 3)
    (live,) = events(done := run(*common, "--keyword", lantern_file, "--report", page))
    assert events(run(*common, "--hits", saved)) == [live]
    assert live["results"][0]["keywords"]["hey lantern"]["p_at_n"]["value"] == 1
    assert live["other_labels"] == {LINES[1]: 1}
    assert LINES[1] in done.stderr
    assert "hey lantern" in Page(page).texts


def test_the_report_never_replaces_another_file(lantern_file, talk):
    assert_refused(run("evaluate", talk, "--keyword", lantern_file, "--report", talk), talk, "already exists")


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ({"snrs_db": [10]}, "give both"),
        ({"noise": SPEECH}, "give both"),
        ({"noise": SPEECH, "snrs_db": [float("nan")]}, "out of range"),
        ({"noise": "absent.wav", "snrs_db": [0]}, "absent.wav"),
        ({"background": "absent"}, "absent"),
        ({"resamples": -1}, "out of range"),
        ({"false_alarms_per_hour": {"door": 1}}, "no keyword 'door'"),
    ],
)
def test_bad_options_are_refused(lantern, talk, options, phrase):
    with pytest.raises(earmark.EarmarkError, match=phrase):
        evaluate_keywords(lantern, talk, **options)
