"""Making an index, keeping it up to date, and sharing the work."""

import os
import shutil
import signal
import socket
import tracemalloc

import numpy as np
import pytest

from earmark import EarmarkError
from earmark.search.index import indexing, shards, workers
from earmark.search.index.contents import BASE, CONTENTS, MIXTURE, Index
from earmark.search.index.indexing import build_index
from earmark.search.searching import search_audio
from tests.support import SPEECH, TAKES, assert_at, assert_refused, run, spoken, write_audio

TAKE = sorted(TAKES.iterdir())[0]


@pytest.fixture
def talks(tmp_path, speech, monkeypatch):
    """Three files that hold the word once, each in a batch of its own."""
    monkeypatch.setattr(indexing, "BATCH_FILES", 1)
    (folder := tmp_path / "talks").mkdir()
    for name in "abc":
        write_audio(folder / f"{name}.wav", speech[:64_000])
    return folder


def found_in(index, **options):
    return sorted(os.path.basename(hit.file) for hit in search_audio(index.folder, TAKE, **options))


def test_only_what_changed_is_encoded_again(talks, speech):
    first = build_index(talks, talks / "index", jobs=1)
    assert build_index(talks, first.folder, jobs=1).shards == first.shards
    write_audio(talks / "b.wav", speech[32_000:96_000])
    (talks / "c.wav").rename(talks / "d.wav")
    second = build_index(talks, first.folder, jobs=1)
    assert found_in(second) == ["a.wav", "d.wav"]
    assert set(second.shards) & set(first.shards) == {first.shards[0]}
    assert set(second.folder.glob("*.shard")) == set(second.shards)


def test_another_folder_is_added_to_what_is_there(talks, tmp_path):
    build_index(talks, tmp_path / "index", jobs=1)
    assert found_in(build_index(SPEECH, tmp_path / "index")) == ["a.wav", "b.wav", "c.wav", *["speech.ogg"] * 2]


def test_a_hit_in_a_file_that_has_since_gone_says_so(talks, tmp_path, caplog):
    index = build_index(talks, tmp_path / "index", jobs=1)
    (talks / "a.wav").unlink()
    assert len(found_in(index)) == 3
    assert "a.wav: is missing" in caplog.text


@pytest.mark.parametrize("batch_files", [1, 3])
def test_a_recording_on_a_disk_that_is_away_stays_until_it_is_forgotten(
    talks, speech, tmp_path, caplog, monkeypatch, batch_files
):
    monkeypatch.setattr(indexing, "BATCH_FILES", batch_files)
    build_index(talks, tmp_path / "index", jobs=1)
    (talks / "a.wav").rename(tmp_path / "away.wav")
    write_audio(talks / "b.wav", speech[32_000:96_000])
    assert found_in(build_index(talks, tmp_path / "index", jobs=1)) == ["a.wav", "c.wav"]
    assert "a.wav: is missing; it stays" in caplog.text
    assert found_in(build_index(talks, tmp_path / "index", jobs=1, forget_missing=True)) == ["c.wav"]


def test_a_file_that_has_changed_is_searched_as_it_is_now(talks, speech, tmp_path, caplog):
    index = build_index(talks, tmp_path / "index", jobs=1)
    write_audio(talks / "a.wav", speech[32_000:96_000])
    write_audio(talks / "b.wav", np.pad(speech[:64_000], (48_000, 0)))
    hits = {os.path.basename(hit.file): round(hit.start) for hit in search_audio(index.folder, TAKE, jobs=1)}
    assert hits == {"b.wav": 3, "c.wav": 0}
    assert "a.wav: has changed" in caplog.text


def test_a_stopped_run_is_not_searched_and_resumes_where_it_was(talks, tmp_path):
    def stop(stage, share, detail=""):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_index(talks, tmp_path / "index", jobs=1, progress=stop)
    with pytest.raises(EarmarkError, match="not finished"):
        search_audio(tmp_path / "index", TAKE)
    shown = []
    index = build_index(talks, tmp_path / "index", jobs=1, progress=lambda *report: shown.append(report))
    assert shown == [("indexing", 0, "0 of 1 files"), ("indexing", 1, "1 of 1 files")]
    assert found_in(index) == ["a.wav", "b.wav", "c.wav"]


def test_a_second_run_at_the_same_time_is_refused(talks, tmp_path):
    def again(*_):
        with pytest.raises(EarmarkError, match="another `earmark` command"):
            build_index(talks, tmp_path / "index")

    assert len(build_index(talks, tmp_path / "index", jobs=1, progress=again).recordings) == 3


def test_the_command_names_unreadable_files_and_indexes_the_rest(talks, tmp_path):
    (talks / "empty.mp3").touch()
    (talks / "junk.wav").write_bytes(b"not audio" * 99)
    write_audio(talks / "silent.wav", np.zeros(8000))
    write_audio(talks / "tiny.wav", np.sin(np.arange(9)) / 2)
    done = run("index", talks, "--output", tmp_path / "index")
    assert done.returncode == 1
    assert all(text in done.stderr for text in ("empty.mp3", "junk.wav", "indexing: 100%"))
    assert "in 5 files. 2 could not be read" in done.stdout
    assert found_in(Index.load(tmp_path / "index")) == ["a.wav", "b.wav", "c.wav"]


def test_a_folder_of_other_things_is_not_made_an_index(talks):
    assert_refused(run("index", talks, "--output", talks), "holds other files")
    assert len(list(talks.iterdir())) == 3


def _flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(("method", "pattern"), [("embedding", "*.shard"), ("posteriorgram", MIXTURE)])
@pytest.mark.parametrize("damage", [_flip, os.unlink])
def test_damage_is_named_and_indexing_again_mends_it(talks, tmp_path, method, pattern, damage):
    index = build_index(talks, tmp_path / "index", method=method, jobs=1)
    damage(path := next(index.folder.glob(pattern)))
    with pytest.raises(EarmarkError, match=f"{path.name}.*run `earmark index` again"):
        found_in(index)
    assert found_in(build_index(talks, index.folder, jobs=1), top=3, passes=2) == ["a.wav", "b.wav", "c.wav"]


def test_an_index_that_cannot_be_mended_says_what_to_do(tmp_path):
    index = build_index(TAKE, tmp_path / "index")
    with pytest.raises(EarmarkError, match="made for the embedding method"):
        build_index(TAKE, index.folder, method="posteriorgram")
    for name in (BASE, CONTENTS):
        _flip(index.folder / name)
        with pytest.raises(EarmarkError, match=r"damaged.*delete the index"):
            found_in(index)
    (index.folder / CONTENTS).write_bytes(b"EARMARKI\x63" + bytes(99))
    with pytest.raises(EarmarkError, match="upgrade Earmark"):
        found_in(index)


def test_a_long_file_takes_no_more_memory_and_a_word_on_a_seam_is_found_once(tmp_path, speech, base, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_S", 12)
    period_s, peaks = 2.3, []
    for repeats in (20, 100):
        talk = write_audio(tmp_path / f"{repeats}.wav", np.tile(speech[: round(period_s * 16000)], repeats))
        tracemalloc.start()
        index = build_index(talk, tmp_path / str(repeats), base=base, progress=lambda *_: _note_peak(peaks))
        tracemalloc.stop()
    assert peaks[3] < peaks[1] + 200_000
    assert index.hours * 3600 == pytest.approx(230)
    hits = sorted(search_audio(index.folder, TAKE), key=lambda hit: hit.start)
    assert_at(hits, np.add.outer(np.arange(100) * period_s, spoken("Hey lantern.")[0]))


def _note_peak(peaks):
    """Since the last report of progress."""
    peaks.append(tracemalloc.get_traced_memory()[1])
    tracemalloc.reset_peak()


def test_several_cores_give_what_one_does(talks, tmp_path):
    one, two = (build_index(talks, tmp_path / str(jobs), jobs=jobs).folder for jobs in (1, 2))
    assert search_audio(one, TAKE, top=9, jobs=1) == search_audio(two, TAKE, top=9, jobs=2)


def test_a_scheduler_that_is_not_there_is_named(talks, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(EarmarkError, match="no Dask scheduler answers"):
            build_index(talks, tmp_path / "index", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not (tmp_path / "index").exists()


def test_a_cluster_that_loses_a_worker_gives_what_one_core_does(talks, tmp_path):
    from distributed import LocalCluster

    for number in range(9):
        shutil.copy(talks / "a.wav", talks / f"{number}.wav")
    expected = search_audio(build_index(talks, tmp_path / "alone", jobs=1).folder, TAKE, jobs=1)
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback, **quiet) as cluster:
        killed, address = [], cluster.scheduler_address

        def kill_a_busy_worker(stage, share, detail=""):
            busy = [worker.name for worker in list(cluster.scheduler.workers.values()) if worker.processing]
            if busy and not killed:
                os.kill(cluster.workers[busy[0]].pid, signal.SIGKILL)
                killed.append(busy[0])

        index = build_index(talks, tmp_path / "shared", scheduler=address, progress=kill_a_busy_worker)
        assert killed
        assert search_audio(index.folder, TAKE, scheduler=address) == expected
        index.shards[0].unlink()
        with pytest.raises(EarmarkError, match="is missing"):
            search_audio(index.folder, TAKE, scheduler=address)
    assert len(expected) == 12
