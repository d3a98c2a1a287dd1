import os
import unicodedata

import pytest

from earmark import EarmarkError
from earmark.evaluate.labels.label_files import Label
from earmark.evaluate.labels.recordings import other_labels, read_recordings

CAFE = "café"
DECOMPOSED = unicodedata.normalize("NFD", CAFE)
TIMED = [Label(CAFE, 1.5, 2.25), Label("hey lamp", 62.5, 63)]


@pytest.fixture
def make(tmp_path):
    """Labels are read before any audio is, so an empty file serves as a recording."""

    def make(name, text="", encoding="utf-8"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return make


def words_by_name(recordings):
    return {one.path.name: [label.word for label in one.labels] for one in recordings}


CLEAN = f"file,label,start,end\nclips/{CAFE}.wav,{CAFE},1.5,2.25\nclips/{CAFE}.wav,hey lamp,62.5,63\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")
TABLES = {
    "clean": ("a.csv", CLEAN, "utf-8"),
    "Excel's UTF-8": ("a.CSV", CLEAN.replace("\n", "\r\n") + ",,,\r\n", "utf-8-sig"),
    "an old Mac's line ends": ("a.csv", CLEAN.replace("\n", "\r"), "utf-8"),
    "Excel's Unicode text": ("a.txt", CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
    "big-endian": ("a.tsv", "\ufeff" + CLEAN.replace(",", "\t"), "utf-16-be"),
    "German Excel": ("a.csv", SEMICOLONS, "utf-8-sig"),
    "a line for the separator": ("a.csv", "sep=;\r\n" + SEMICOLONS, "utf-8"),
    "quoted decimal commas": ("a.csv", CLEAN.replace("1.5", '"1,5"'), "utf-8"),
    "other headings": ("a.csv", CLEAN.replace("file,label,start,end", "File Name,WORD,Start (s),end_time"), "utf-8"),
    "pandas's index": ("a.csv", "," + CLEAN.replace("clips", "0,clips"), "utf-8"),
    "spaces": ("a.csv", "\n" + CLEAN.replace(",", " , "), "utf-8"),
    "minutes": ("a.csv", CLEAN.replace("62.5,63", "1:02.5,0:01:03"), "utf-8"),
    "no header": ("a.csv", CLEAN.partition("\n")[2], "utf-8"),
    "no header, and decimal commas": ("a.csv", SEMICOLONS.partition("\n")[2], "utf-8"),
    "a path from Windows": ("a.csv", CLEAN.replace("clips/", ".\\Clips\\").replace(".wav", ".WAV"), "utf-8"),
    "a path from macOS": ("a.csv", CLEAN.replace(f"{CAFE}.wav", f"{DECOMPOSED}.wav"), "utf-8"),
    "every cell quoted": ("a.csv", '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"', "utf-8"),
    "a row twice": ("a.csv", CLEAN + CLEAN.splitlines()[-1], "utf-8"),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_reads_the_same_however_it_was_saved(make, kind):
    audio = make(f"clips/{CAFE}.wav")
    ((path, labels),) = read_recordings(make(*TABLES[kind]))
    assert os.path.samefile(path, audio)
    assert labels == TIMED


def test_a_row_may_lack_times_or_a_label(make):
    make("a.wav"), make("b.wav")
    found = read_recordings(make("a.csv", 'label,file,start,end\n"Hey, lamp",a.wav,,\n,b.wav\n'))
    assert [one.labels for one in found] == [[Label("Hey, lamp")], []]


AUDACITY = f"1.500000\t2.250000\t{CAFE}\n62.500000\t63.000000\they lamp\n"


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("talk.txt", AUDACITY, "utf-8"),
        ("talk.wav.txt", AUDACITY.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        ("Talk.TXT", AUDACITY.replace(".", ","), "utf-16"),
        ("talk.txt", AUDACITY.replace("\n", "\n\\\t120.500000\t-1.000000\n"), "utf-8"),
        ("talk.txt", AUDACITY.replace("\t", "  "), "utf-8"),
    ],
)
def test_audacity_labels_are_found_from_the_audio_the_labels_or_their_folder(make, name, text, encoding):
    audio, labels = make("talk.wav"), make(name, text, encoding)
    for given in (audio, labels, audio.parent, [audio, labels]):
        assert read_recordings(given) == [(audio, TIMED)]


def test_point_labels_and_empty_label_files(make):
    make("a.txt", "3.0\t3.0\t7\n4.0\they lamp\n"), make("b.txt")
    found = read_recordings([make("a.wav"), make("b.wav")])
    assert [one.labels for one in found] == [[Label("7", 3, 3), Label("hey lamp", 4, 4)], []]


def test_a_folder_names_its_word_whatever_lies_above_or_below(make, tmp_path):
    for name in ("Hey_Lamp/a", "Hey_Lamp/sam/b", "ali/hey-lamp/c", "no/sam/d", "hey-lamp/negatives/e", "no/.hidden"):
        make(f"{name}.wav")
    assert words_by_name(read_recordings(tmp_path, keywords=["hey lamp"])) == {
        "a.wav": ["Hey_Lamp"],
        "b.wav": ["Hey_Lamp"],
        "c.wav": ["hey-lamp"],
        "d.wav": ["no"],
        "e.wav": ["negatives"],
    }
    assert words_by_name(read_recordings(tmp_path / "ali/hey-lamp")) == {"c.wav": ["hey-lamp"]}


def test_background_that_is_labelled_too_keeps_its_labels(make, tmp_path):
    make("yes/a.wav"), make("b.wav")
    assert words_by_name(read_recordings(tmp_path / "yes", tmp_path)) == {"a.wav": ["yes"], "b.wav": []}


def test_labels_that_name_no_keyword_are_told(make, caplog):
    make("a.txt", f"1\t2\t{DECOMPOSED.upper()}!\n3\t4\they lamb\n5\t6\they lamb\n7\t8\tdoor\n")
    recordings = read_recordings(make("a.wav"))
    assert other_labels(recordings, [CAFE, "hey lamp"]) == {"hey lamb": 2, "door": 1}
    assert "'hey lamb' (2), 'door' (1)" in caplog.text
    assert "'hey lamb' is nearly 'hey lamp'" in caplog.text
    assert "no label names 'hey lamp'" in caplog.text
    with pytest.raises(EarmarkError, match=r"no label names a keyword.*'door'"):
        other_labels(recordings, ["window"])


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("a.csv", f"file,label\na.wav,{CAFE}", "save it as UTF-8"),
        ("a.csv", "", "no columns"),
        ("a.csv", "who,what\nme,yes", "no columns"),
        ("a.csv", "a.wav,1,2,3", "no columns"),
        ("a.csv", "file,label\n", "no audio"),
        ("a.csv", "file,label\n\nb.wav,yes", "line 3: there is no file 'b.wav'"),
        ("a.csv", "file,label,start_ms,end_ms\na.wav,yes,10,20", "no column `start`"),
        ("a.csv", "file,label,start,duration\na.wav,yes,10,2", "no column `end`"),
        ("a.csv", "file,label,start,end\na.wav,yes,1,5,2,5", "line 2: has too many cells"),
        ("a.csv", "file,label,start,end\na.wav,yes,nan,2", "'nan' is not a time"),
        ("a.csv", "file,label,start,end\na.wav,yes,3,2", "before its start"),
        ("a.csv", 'file,label\na.wav,"yes\na.wav,no\n', "cannot be read as a table"),
        ("a.txt", "1\t2\tyes\nwords of a transcript", "line 2: is not a label"),
        ("a.txt", "1\t2\t\n", "has no name"),
        ("Label Track.txt", "1\t2\tyes", "0 recordings beside it"),
        ("a.xlsx", "", "a CSV"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(make, name, text, phrase):
    make("a.wav")
    with pytest.raises(EarmarkError, match=phrase):
        read_recordings(make(name, text, "cp1252"))


def test_a_recording_whose_labels_were_forgotten_is_not_taken_for_background(make, tmp_path):
    make("day/a.wav"), make("day/a.txt", "1\t2\tyes"), make("day/b.wav")
    with pytest.raises(EarmarkError, match=r"b\.wav: has no labels"):
        read_recordings(tmp_path)
