"""An output replaces only an earlier one of the same job, and nothing is lost on the way."""

import subprocess
import sys

import pytest
from matplotlib.image import imsave

import earmark
from earmark.device.formats.locks import updating
from tests.support import AUDIO, ROOT, SPEECH, TAKES, assert_refused, in_a_room, run, write_audio


def assert_untouched(path, *command, cause="something else"):
    before = path.read_bytes()
    assert_refused(run(*command), path.name, cause)
    assert path.read_bytes() == before


def test_no_command_replaces_another_keyword(lantern_file, garden, tmp_path):
    garden.save(path := tmp_path / "x.kws")
    (blob := tmp_path / "x.blob").write_bytes(earmark.to_blobs(garden)[0])
    for command in (
        ["enroll", "other", TAKES],
        ["improve", lantern_file, TAKES, "--unlabelled", SPEECH],
        ["convert", blob],
    ):
        assert_untouched(path, *command, "--output", path, cause=garden.name)
    assert_untouched(path, "convert", blob, "--name", garden.name, "--output", path, cause="not converted")
    assert_untouched(blob, "convert", lantern_file, "--output", blob)
    assert run("convert", path, "--output", blob).returncode == 0


def test_a_plot_replaces_a_plot_but_no_photograph(lantern_file, tmp_path):
    imsave(photo := tmp_path / "photo.png", [[0, 1]])
    detect = ["detect", TAKES / "1.ogg", "--keyword", lantern_file, "--plot"]
    assert_untouched(photo, *detect, photo)
    assert [run(*detect, tmp_path / "plot.png").returncode for _ in range(2)] == [0, 0]


def test_a_base_from_other_audio_is_not_replaced(base, tmp_path):
    base.save(path := tmp_path / "own.base")
    assert_untouched(path, "train-base", SPEECH, "--encoder", "bundled", "--output", path)


def test_a_search_replaces_only_its_own_clips_and_report(lantern_file, tmp_path):
    clips, report = tmp_path / "clips", tmp_path / "report.html"
    search, other = (["search", SPEECH, "--jobs", 1, "--query", query] for query in (TAKES / "1.ogg", AUDIO / "garden"))
    for top in (3, 1):
        assert run(*search, "--top", top, "--clips", clips, "--report", report).returncode == 0
        assert len(list(clips.glob("*.wav"))) == top
    assert_refused(run(*other, "--clips", clips), "another search")
    assert_untouched(report, *other, "--report", report)
    assert_untouched(report, "evaluate", "--keyword", lantern_file, "--background", SPEECH, "--report", report)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_a_private_file_stays_private(lantern, base, tmp_path):
    lantern.save(path := tmp_path / "word.kws")
    (bundle := tmp_path / "bundle").mkdir(0o700)
    path.chmod(0o600)
    lantern.save(path)
    earmark.export_bundle(lantern, bundle, profile="pi-4", format="tables", base=base)
    assert [one.stat().st_mode & 0o777 for one in (path, bundle)] == [0o600, 0o700]


def test_a_keyword_has_one_writer_at_a_time(lantern, tmp_path):
    lantern.save(path := tmp_path / "word.kws")
    room = write_audio(tmp_path / "room.wav", in_a_room(pause_s=125))
    with updating(path):
        for command in (["calibrate", path, room], ["enroll", lantern.name, TAKES, "--output", path]):
            assert_untouched(path, *command, cause="another `earmark` command")
    assert run("calibrate", path, room).returncode == 0
    assert sorted(tmp_path.iterdir()) == [room, path]


_KILLED_BETWEEN_RENAMES = """
import os, sys
from earmark.cli import main
from tests.remembering import remember_learning
remember_learning()
sys.addaudithook(lambda event, args: event == "os.rename" and str(args[0]).endswith(".draft") and os._exit(9))
main(sys.argv[1:])
"""


def test_an_export_that_is_killed_as_it_moves_in_leaves_the_earlier_bundle(lantern_file, garden, base, tmp_path):
    earmark.export_bundle(garden, bundle := tmp_path / "bundle", profile="pi-4", format="tables", base=base)
    export = ["export", lantern_file, "--profile=pi-4", "--format=tables", "--output", bundle]
    assert subprocess.run([sys.executable, "-c", _KILLED_BETWEEN_RENAMES, *export], cwd=ROOT).returncode == 9
    assert earmark.Spotter(bundle, backend="numpy").names == (garden.name,)
    assert run(*export).returncode == 0
    assert list(tmp_path.iterdir()) == [bundle]
