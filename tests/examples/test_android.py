"""The Android example's core, on the JVM. `PhoneChecks` also tests its Swift twin."""

import json
import os
import shutil
import subprocess
import tempfile
import wave
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from earmark.audio.decoding import decode
from earmark.device.formats.int8 import Int8
from tests.support import AUDIO, ROOT, at_rate, pcm, run, spoken

EXAMPLE = ROOT / "examples/android"
RATE = 48000


class App:
    """A test driver's process. Calling it sends one command, and returns the rows of the answer."""

    def __init__(self, process, bundle):
        self.process, self.bundle = process, bundle
        self.vectors = json.loads((bundle / "reference/vectors.json").read_text())
        self.audio, self.blob = bundle / self.vectors["audio"], bundle / self.vectors["blob"]
        self.takes = [bundle / take for take in self.vectors["takes"]]

    def __call__(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)
        rows = []
        while (line := self.process.stdout.readline()) != "\n":
            assert line, "The driver died"
            rows.append(line.removesuffix("\n").split("\t"))
        return rows

    def refuses(self, *words):
        return [row[0] for row in self(*words)] == ["refused"]

    def hear(self, audio=None, chunk=4800):
        return self("process", audio or self.audio, chunk) + self("flush")

    def names_heard(self, audio=None):
        return {name for name, *_ in self.hear(audio)}

    def enroll(self, name, takes, negatives=()):
        """The status, the suspect negative and the verdicts."""
        (status, suspect, _), *judged = self("enroll", name, len(takes), *takes, *negatives)
        return status, int(suspect), [verdict for verdict, *_ in judged]

    def assert_reference_times(self, found, within):
        expected = [(one["start"], one["end"]) for one in self.vectors["detections"]]
        np.testing.assert_allclose(numbers(found)[:, :2], expected, atol=within)


def numbers(found):
    return np.array([row[1:] for row in found], float).reshape(-1, 4)


def write_wav(path, samples, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm(samples).tobytes())
    return path


def as_wavs(phrase, folder):
    sources = sorted((AUDIO / phrase).iterdir())
    return [write_wav(folder / f"{phrase}-{path.stem}.wav", at_rate(decode(path), RATE)) for path in sources]


def changed(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 0x10
    return content


@cache
def export(parent, *options):
    folder = Path(tempfile.mkdtemp(dir=parent))
    done = run("export", "--profile", "android", "--format", "onnx", *options, "--output", folder)
    assert done.returncode == 0, done.stderr
    return folder


class PhoneChecks:
    """A subclass has the fixture `driver`: the command that starts its test driver."""

    @pytest.fixture
    def bundle(self, driver, tmp_path_factory):
        return export(tmp_path_factory.getbasetemp(), "--sample-rate", RATE)

    @pytest.fixture
    def other_bundle(self, driver, base, tmp_path_factory):
        """On another base, at 16 kHz, with two slots."""
        mixture = base.model.mixture
        values, scale = mixture.weight
        rolled = mixture._replace(weight=Int8(np.roll(values, 1, 1), np.roll(scale, 1)), bias=np.roll(mixture.bias, 1))
        path = tmp_path_factory.getbasetemp() / "phones.base"
        replace(base, model=replace(base.model, mixture=rolled)).save(path)
        return export(tmp_path_factory.getbasetemp(), "--base", path, "--max-keywords", 2)

    @pytest.fixture
    def store(self, tmp_path):
        return tmp_path / "files/store"

    @pytest.fixture
    def start(self, driver, store):
        def start(bundle):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            return App(running.enter_context(subprocess.Popen([*driver, bundle, store], **pipes)), bundle)

        with ExitStack() as running:
            yield start

    @pytest.fixture
    def app(self, start, bundle):
        return start(bundle)

    @pytest.fixture
    def garden_takes(self, tmp_path):
        return as_wavs("garden", tmp_path)

    @pytest.fixture
    def silence(self, tmp_path):
        return write_wav(tmp_path / "silence.wav", np.zeros(RATE))

    def test_reference_vectors(self, app):
        assert app("load", "word", app.blob) == [["LOADED"]]
        app("rate", "word", app.vectors["rate"])
        found, expected, tolerance = app.hear(), app.vectors["detections"], app.vectors["tolerance"]
        assert found
        app.assert_reference_times(found, tolerance["seconds"])
        np.testing.assert_allclose(numbers(found)[:, 2], [one["score"] for one in expected], atol=tolerance["score"])
        assert list(numbers(found)[:, 3]) == [one["votes"] for one in expected]

    def test_chunking_and_earlier_streams_change_nothing(self, app):
        app("load", "word", app.blob)
        whole = app.hear(chunk=10**8)
        for chunk in (1, 441, 50001):
            assert app.hear(chunk=chunk) == whole != []

    def test_flush_gives_the_keyword_that_the_stream_ends_on(self, app, tmp_path):
        app("load", "word", app.blob)
        end = app.vectors["detections"][0]["end"]
        cut = write_wav(tmp_path / "cut.wav", at_rate(decode(app.audio), RATE)[: int(end * RATE)])
        assert app("process", cut, 4800) == []
        (found,) = numbers(app("flush"))
        assert end - 0.1 < found[1] <= end

    def test_a_keyword_loaded_in_mid_stream_is_timed_from_the_start(self, app, silence):
        app("process", silence, 4800)
        app("load", "word", app.blob)
        late = numbers(app.hear())
        np.testing.assert_allclose(late[:, :2] - 1, numbers(app.hear())[:, :2], atol=0.05)

    def test_switch_rate_and_remove(self, app):
        app("load", "word", app.blob)
        usual = app.hear()
        app("switch", "word", "off")
        app("load", "word", app.blob)
        assert app.hear() == []
        app("switch", "word", "on")
        assert app.hear() == usual
        app("rate", "word", 1e-6)
        strict = app.hear()
        assert strict != usual
        app("load", "word", app.blob)
        assert app.hear() == strict
        app("remove", "word")
        assert app.hear() == []
        app("load", "word", app.blob)
        assert app.hear() == usual

    def test_bad_settings_and_samples_are_refused(self, app):
        app("load", "word", app.blob)
        usual = app.hear()
        for command in ("rate word 0", "rate word NaN", "rate other 1", "switch other on", "float NaN", "load word"):
            assert app.refuses(*command.split()), command
        assert app.hear() == usual

    def test_a_refused_blob_leaves_the_keyword_as_it_was(self, app, tmp_path):
        app("load", "word", app.blob)
        usual, bad = app.hear(), tmp_path / "bad.blob"
        for content, status in [
            (b"", "NOT_A_BLOB"),
            (changed(app.blob, 4), "NEWER_FORMAT"),
            (changed(app.blob, 8), "OTHER_BASE"),
            (changed(app.blob, 5), "OTHER_BAG_SIZE"),
            (changed(app.blob, 1000), "DAMAGED"),
            (app.blob.read_bytes()[:1000], "DAMAGED"),
        ]:
            bad.write_bytes(content)
            assert app("load", "word", bad) == [[status]]
        assert app("load", "second", app.blob, bad) == [["DAMAGED"]]
        assert app.hear() == usual

    def test_a_half_loaded_replacement_is_undone(self, app, garden_takes, silence):
        app.enroll("garden", garden_takes)
        app("restore")
        usual = app.hear(garden_takes[0])
        assert usual
        assert app("load", "garden", app.blob, silence) == [["NOT_A_BLOB"]]
        assert app.hear(garden_takes[0]) == usual

    def test_slots_run_out_and_are_used_again(self, start, other_bundle):
        app = start(other_bundle)
        assert app("load", "two people", app.blob, app.blob) == [["LOADED"]]
        assert app("load", "word", app.blob) == [["NO_SLOT"]]
        assert len(app.hear()) == len(app.vectors["detections"])
        assert app("load", "two people", app.blob) == [["LOADED"]]
        assert app("load", "word", app.blob) == [["LOADED"]]
        app("remove", "two people")
        assert app.names_heard() == {"word"}

    def test_enrolment_from_the_reference_takes_outlives_the_app(self, app, start):
        assert set(app.vectors["verdicts"]) == {1}
        assert app.enroll("word", app.takes) == ("ENROLLED", -1, ["GOOD"] * len(app.takes))
        later = start(app.bundle)
        assert later("restore") == [["word", "LOADED"]]
        later("rate", "word", app.vectors["rate"])
        later.assert_reference_times(later.hear(), app.vectors["tolerance"]["seconds"])

    def test_two_keywords_are_told_from_each_other_and_from_a_negative(self, app, garden_takes, speech, tmp_path):
        app.enroll("lantern", app.takes)
        app.enroll("garden", garden_takes, as_wavs("garage", tmp_path))
        app("restore")
        found = app.hear(write_wav(tmp_path / "speech.wav", at_rate(speech, RATE)))
        assert [name for name, *_ in found] == ["lantern", "garden", "lantern"]
        np.testing.assert_allclose(numbers(found)[1:2, :2], spoken("Open the garden."), atol=0.15)

    def test_a_bad_take_gets_its_verdict(self, app, silence):
        status, _, verdicts = app.enroll("word", [silence, *app.takes])
        assert (status, verdicts) == ("ENROLLED", ["TOO_FAINT"] + ["GOOD"] * len(app.takes))

    def test_a_failed_enrolment_keeps_the_old_keyword(self, app, store, silence, garden_takes, tmp_path):
        app.enroll("word", app.takes)
        before = {path: path.read_bytes() for path in store.iterdir()}
        assert app.enroll("word", [silence])[0] == "NO_USABLE_TAKE"
        assert app.enroll("word", app.takes, [garden_takes[0], app.takes[0]])[:2] == ("NEGATIVE_HOLDS_KEYWORD", 1)
        assert app.refuses("enroll", "word", 11, *[app.takes[0]] * 11)
        assert app.refuses("enroll", "word", 1, write_wav(tmp_path / "long.wav", np.zeros(5 * RATE + 1)))
        assert {path: path.read_bytes() for path in store.iterdir()} == before

    @pytest.mark.parametrize("order", [1, -1], ids=["48 to 16 kHz", "16 to 48 kHz"])
    def test_a_new_base_enrols_again_from_the_kept_takes(self, start, bundle, other_bundle, store, garden_takes, order):
        old, new = map(start, [bundle, other_bundle][::order])
        assert new("load", "word", old.blob) == [["OTHER_BASE"]]
        old.enroll("word", old.takes, garden_takes[:1])
        kept, (file,) = old("kept", "word"), store.iterdir()
        assert [kind for kind, *_ in kept] == ["take"] * len(old.takes) + ["negative"]

        assert new("restore") == [["word", "LOADED"]]
        new.assert_reference_times(new.hear(), 0.05)
        assert new("kept", "word") == kept
        saved = file.stat().st_mtime_ns
        assert new("restore") == [["word", "LOADED"]]
        assert file.stat().st_mtime_ns == saved

    def test_a_damaged_blob_is_made_again_and_a_ruined_file_stops_no_other(self, app, store):
        app.enroll("word", app.takes)
        (file,) = store.iterdir()
        sound = file.read_bytes()
        file.write_bytes(changed(file, sound.rindex(b"EMKB") + 1000))
        ruined = store / f"{b'ruined'.hex()}.keyword"
        ruined.write_bytes(sound[:1000])
        (store / "notes.txt").touch()
        assert dict(app("restore")) == {"ruined": "DAMAGED", "word": "LOADED"}
        assert app.names_heard() == {"word"}
        assert len(file.read_bytes()) == len(sound)
        assert ruined.exists()

    def test_names_are_text(self, app, start, store):
        names = ["../../up", "a/\"b\" 'c'\\", "يا مصباح 💡", "Lamp", "lamp", "é" * 60]
        for name in names:
            assert app.enroll(name, app.takes[:1])[0] == "ENROLLED"
        for name in ("", "é" * 61):
            assert app.refuses("enroll", name, 1, app.takes[0])
        assert [path.parent for path in store.parent.parent.rglob("*") if path.is_file()] == [store] * len(names)

        later = start(app.bundle)
        assert dict(later("restore")) == dict.fromkeys(names, "LOADED")
        for name in {*names} - {names[2]}:
            later("remove", name)
        assert later.names_heard(app.takes[0]) == {names[2]}
        for name in [*names, "never enrolled"]:
            assert later("delete", name) == []
        assert not list(store.iterdir())


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    jar = os.environ.get("ONNXRUNTIME_JAR")
    if not jar or not shutil.which("javac"):
        pytest.skip("needs a JDK, and ONNXRUNTIME_JAR set to the jar of com.microsoft.onnxruntime:onnxruntime")
    classes = tmp_path_factory.mktemp("classes")
    core = [path for path in EXAMPLE.rglob("*.java") if path.name != "Phone.java"]
    subprocess.run(["javac", "--release", "8", "-encoding", "UTF-8", "-cp", jar, "-d", classes, *core], check=True)
    return ["java", "-cp", f"{jar}{os.pathsep}{classes}", "Driver"]


class TestAndroid(PhoneChecks):
    def test_it_does_not_start_with_telemetry_on(self, driver, tmp_path):
        # With no bundle there, a missing check cannot get as far as ONNX Runtime.
        plain = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
        done = subprocess.run([*driver, tmp_path, tmp_path], env=plain, capture_output=True, text=True)
        assert done.returncode and "ORT_DISABLE_TELEMETRY=1" in done.stderr


def test_only_one_file_needs_android():
    assert [path.name for path in EXAMPLE.rglob("*.java") if "import android" in path.read_text()] == ["Phone.java"]
