"""Searching by example, from Python and from the command line."""

import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from earmark import EarmarkError
from earmark.audio.decoding import decode
from earmark.device.methods.aligned.model import StoredLayer
from earmark.search import searching
from earmark.search.hits import Hit
from earmark.search.index import shards
from earmark.search.index.indexing import build_index
from earmark.search.matching import embeddings
from earmark.search.matching.matcher import matcher_for
from earmark.search.matching.posteriorgram import DISTANCES
from earmark.search.searching import default_min_score, search_audio
from tests.support import AUDIO, SPEECH, TAKES, assert_at, assert_refused, events, in_a_room, run, spoken, write_audio

LANTERN, GARDEN, GARAGE = spoken("Hey lantern."), spoken("Open the garden."), spoken("Open the garage.")
TAKE, SPAN = sorted(TAKES.iterdir())[0], f"{SPEECH}@0.3-1.3"


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("indexes")
    return {name: build_index(SPEECH, folder / name, method=name).folder for name in ("embedding", "posteriorgram")}


@pytest.fixture(params=["embedding", "posteriorgram"])
def either(indexes, request):
    return indexes[request.param]


@pytest.fixture(scope="module")
def index(indexes):
    return indexes["embedding"]


def in_order(hits):
    return sorted(hits, key=lambda hit: hit.start)


def test_a_recording_or_a_span_finds_every_place(either):
    for query in (TAKE, SPAN):
        assert_at(in_order(search_audio(either, query)), LANTERN)


def test_silence_around_a_query_changes_little(index):
    (plain, _), (padded, _) = (search_audio(index, q) for q in (TAKE, in_a_room(decode(TAKE), pause_s=4)))
    assert (padded.start, padded.end) == pytest.approx((plain.start, plain.end), abs=0.05)


def test_a_span_in_which_nothing_stands_out_is_taken_as_it_is(tmp_path):
    hiss = write_audio(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 64_000))
    assert_at(search_audio(hiss, f"{hiss}@2-2.6", top=1), [(2, 2.6)], within=0.05)


def test_a_keyword_is_a_query(index, lantern, lantern_file):
    assert_at(in_order(hits := search_audio(index, lantern_file)), LANTERN)
    assert search_audio(index, lantern) == hits


def test_a_word_is_found_inside_a_sentence_at_another_pace(tmp_path, speech):
    (start, end), *_ = spoken("Nobody knew where the old road went after the bridge.")
    slower = write_audio(
        tmp_path / "slower.wav", np.interp(np.arange(0, 96_000, 0.93), np.arange(96_000), speech[:96_000] / 32768)
    )
    middle = (start + end) / 2
    assert_at(search_audio(slower, Hit(str(SPEECH), middle, middle + 0.7, 0)), [(middle / 0.93, (middle + 0.7) / 0.93)])


def test_an_absent_word_returns_nothing_unless_the_closest_are_asked_for(either):
    backwards = decode(TAKE)[::-1]
    assert search_audio(either, backwards) == []
    closest = search_audio(either, backwards, top=5)
    assert len(closest) == 5
    assert [hit.score for hit in closest] == sorted((hit.score for hit in closest), reverse=True)
    assert not any(a.overlaps(b) for a in closest for b in closest if a is not b)


def test_the_cut_rises_with_the_archive():
    assert [default_min_score(hours) for hours in (0.001, 1, 100)] == pytest.approx([0.5, 1, 3])


def test_a_score_is_a_rate_of_false_alarms_whatever_the_length_of_the_query(base, tmp_path):
    """Fitted to half of the base's speech, and counted on the other half."""
    method, (sentence, _) = embeddings.method(base), spoken("She poured the tea and waited for the rain to stop.")[0]
    frames = method.space.frames(np.concatenate(list(method.encode([decode(SPEECH)]))))[round(sentence * 50) :]
    half = len(method.speech) // 2
    shards.write_shard(shard := tmp_path / "other.shard", [shards.Part("other", 0, method.speech[half:])])
    for rows in (15, 40, 120):
        matcher = matcher_for(method._replace(speech=method.speech[:half]), [frames[:rows]], [], "merge", None, True)
        per_hour = len(matcher.scan([shard], -2, None, False)) / (half / 50 / 3600)
        assert 35 < per_hour < 250, rows


@pytest.mark.parametrize("options", [{"combine": "best"}, {"combine": "fuse"}, {"passes": 1}, {"passes": 2}])
def test_every_way_of_using_five_examples_finds_the_word(either, options):
    assert_at(in_order(search_audio(either, TAKES, **options)), LANTERN)


@pytest.mark.parametrize("distance", DISTANCES[1:])
def test_every_distance_finds_the_word(indexes, distance):
    assert_at(in_order(search_audio(indexes["posteriorgram"], TAKE, distance=distance, passes=2)), LANTERN)


def test_pruning_changes_no_hit(either):
    assert search_audio(either, TAKE, min_score=-3) == search_audio(either, TAKE, min_score=-3, prune=False)


def _score_at(hits, spans):
    return max(hit.score for hit in hits if hit.overlaps(Hit(hit.file, *spans[0], 0)))


def test_a_hit_marked_wrong_falls_further_than_the_word(either):
    query, options = AUDIO / "garden/1.ogg", {"top": 4, "passes": 2}
    before = search_audio(either, query, **options)
    after = search_audio(either, query, unlike=Hit(str(SPEECH), *GARAGE[0], 0), **options | {"top": 30})
    assert (
        _score_at(after, GARDEN) - _score_at(after, GARAGE)
        > _score_at(before, GARDEN) - _score_at(before, GARAGE) + 0.3
    )


@pytest.mark.parametrize(("method", "noise"), [("embedding", 0.5), ("posteriorgram", 0.1)])
def test_feedback_raises_the_other_hits_and_not_the_one_fed_back(indexes, method, noise):
    """For a query in enough noise to trouble the method."""
    noisy = (clean := decode(TAKE)) + np.random.default_rng(0).normal(0, noise * clean.std(), len(clean))
    before, after = (search_audio(indexes[method], noisy, top=2, passes=2, feedback=count) for count in (0, 1))
    assert before[0] in after
    assert next(hit.score for hit in after if hit.overlaps(before[1])) > before[1].score


def test_no_hit_runs_from_one_file_into_the_next(tmp_path, speech):
    cut = round(sum(LANTERN[0]) / 2 * 16000)
    halves = write_audio(tmp_path / "1.wav", speech[:cut]), write_audio(tmp_path / "2.wav", speech[cut:32_000])
    for hit in search_audio(halves, TAKE, top=3):
        assert 0 <= hit.start < hit.end <= len(decode(hit.file)) / 16000 + 0.02


def test_a_word_that_is_a_whole_file_is_found_beside_an_index(index, tmp_path, speech):
    start, end = LANTERN[1]
    word = write_audio(tmp_path / "word.wav", speech[round(start * 16000) : round(end * 16000)])
    assert sorted(hit.file for hit in search_audio([index, word], TAKE)) == sorted([str(word), *[str(SPEECH)] * 2])


def test_a_name_may_hold_an_at_sign_or_look_like_a_span(index, tmp_path):
    mail, lookalike = shutil.copy(SPEECH, tmp_path / "me@home.ogg"), shutil.copy(TAKE, tmp_path / "me@home.ogg@6.4-7.5")
    assert_at(search_audio(index, f"{mail}@0:06.4-0:07.6", top=1), GARDEN)
    assert_at(in_order(search_audio(index, lookalike)), LANTERN)


def test_an_index_keeps_its_own_base(base, lantern, tmp_path):
    weight, bias = base.model.mixture
    earlier = replace(base, model=replace(base.model, mixture=StoredLayer(weight, bias + 1)))
    index = build_index(SPEECH, tmp_path / "index", base=earlier).folder
    assert_at(in_order(search_audio(index, TAKE)), LANTERN)
    with pytest.raises(EarmarkError, match=r"another base.*give its takes"):
        search_audio(index, lantern)
    with pytest.raises(EarmarkError, match="not made with that base"):
        search_audio(index, TAKE, base=base)


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        (f"{SPEECH}@2-1", {}, "a span must end"),
        (f"{SPEECH}@2-9", {}, "a span must end"),
        (f"{SPEECH}@99-100", {}, "past the end"),
        (f"{SPEECH}@1,5-2", {}, "is not a span"),
        ("missing.wav@1-2", {}, "missing.wav: cannot be read"),
        (np.zeros(16000), {}, "silent"),
        ([], {}, "there is no query"),
        ([TAKE] * 21, {}, "more than 20 examples"),
        (TAKE, {"top": 0}, "top must be"),
        (TAKE, {"distance": "cosine"}, "only the posteriorgram method"),
        (TAKE, {"method": "hmm"}, "no method called"),
        (TAKE, {"scheduler": "my cluster"}, "not the address"),
        (TAKE, {"jobs": 0}, "jobs is 0"),
    ],
)
def test_a_bad_request_is_refused_before_any_encoding(monkeypatch, query, options, message):
    monkeypatch.delattr(searching, "update")
    with pytest.raises(EarmarkError, match=message):
        search_audio(SPEECH, query, **options)


def test_the_published_method_cannot_use_a_keyword(indexes, lantern):
    with pytest.raises(EarmarkError, match="give the takes"):
        search_audio(indexes["posteriorgram"], lantern)


def test_the_command_prints_json_and_writes_clips_and_a_report(tmp_path):
    (tmp_path / "talks").mkdir()
    shutil.copy(SPEECH, tmp_path / "talks" / (name := "<b>حديث&.ogg"))
    hits = events(
        run("search", "talks", "--query", TAKE, "--json", "--clips", "a/b", "--report", "r.html", cwd=tmp_path)
    )
    assert [list(hit) for hit in hits] == [["file", "start", "end", "score"]] * 2
    assert {hit["file"] for hit in hits} == {f"talks/{name}"}
    for clip, hit in zip(sorted((tmp_path / "a/b").glob("*.wav")), hits, strict=True):
        first, last = (max(round(edge * 16000), 0) for edge in (hit["start"] - 0.5, hit["end"] + 0.5))
        np.testing.assert_allclose(decode(clip), decode(SPEECH)[first:last], atol=1e-4)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert len(re.findall("&lt;b&gt;حديث&amp;.ogg.*?<audio", page)) == 2


def test_the_command_keeps_a_file_that_is_not_its_report(tmp_path):
    (notes := tmp_path / "notes.html").write_text("mine")
    assert_refused(run("search", SPEECH, "--query", TAKE, "--report", notes), notes, "something else")
    assert notes.read_text() == "mine"
