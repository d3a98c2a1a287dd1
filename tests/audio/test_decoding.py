import re
from fractions import Fraction

import av
import numpy as np
import pytest

import earmark
from earmark.audio.decoding import decode
from earmark.device.formats.files import wav_bytes
from tests.support import AUDIO, SPEECH, assert_at, assert_refused, events, heard, run, spoken, write_audio

LANTERNS = spoken("Hey lantern.")
SPEECH_SPAN = f"{SPEECH}@{LANTERNS[0][0]}-{LANTERNS[0][1]}"
FORMATS = [
    ("wav", "pcm_u8", 16000, "mono"),
    ("wav", "pcm_s16le", 8000, "mono"),
    ("wav", "pcm_s24le", 96000, "stereo"),
    ("wav", "pcm_s32le", 48000, "5.1"),
    ("wav", "pcm_f32le", 44100, "stereo"),
    ("aiff", "pcm_s16be", 22050, "mono"),
    ("flac", "flac", 44100, "stereo"),
    ("mp3", "libmp3lame", 44100, "mono"),
    ("m4a", "aac", 44100, "mono"),
    ("ogg", "libopus", 48000, "mono"),
    ("webm", "libopus", 48000, "stereo"),
]


@pytest.mark.parametrize(("suffix", "codec", "rate", "layout"), FORMATS)
def test_every_format_gives_the_same_detections(lantern, speech, tmp_path, suffix, codec, rate, layout):
    path = write_audio(tmp_path / f"speech.{suffix}", speech, codec, rate, layout)
    assert_at(list(earmark.detect(earmark.Spotter([lantern]), path)), spoken("Hey lantern."))


def test_a_phones_voice_memo(lantern):
    """`av` cannot write AMR, so this is `speech.ogg` as SoX encodes it: `sox speech.wav -r 8000 -C 7 speech.amr-nb`."""
    assert_at(list(earmark.detect(earmark.Spotter([lantern]), AUDIO / "speech.amr")), spoken("Hey lantern."))


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_a_wav_whose_recorder_never_wrote_its_size(speech, tmp_path, size):
    data = write_audio(tmp_path / "whole.wav", speech).read_bytes()
    at = data.index(b"data") + 4
    (tmp_path / "piped.wav").write_bytes(data[:4] + size + data[8:at] + size + data[at + 4 :])
    np.testing.assert_array_equal(decode(tmp_path / "piped.wav"), decode(tmp_path / "whole.wav"))


def test_tags_in_another_encoding(speech, tmp_path):
    data = write_audio(tmp_path / "whole.wav", speech).read_bytes()
    assert b"Lavf" in data
    (tmp_path / "tagged.wav").write_bytes(data.replace(b"Lavf", b"caf\xe9", 1))
    assert len(decode(tmp_path / "tagged.wav")) == len(speech)


def test_a_url_is_only_a_file_name():
    with pytest.raises(earmark.EarmarkError, match="cannot be read"):
        decode("data:audio/wav;base64,UklGRg==")


def found_in(path, keyword):
    return list(earmark.detect(earmark.Spotter(keyword, backend="numpy"), path))


@pytest.mark.parametrize(
    ("suffix", "codec", "rates"), [("mp3", "libmp3lame", (44100, 44100)), ("aac", "aac", (16000, 44100))]
)
def test_two_files_joined_with_cat(lantern, speech, tmp_path, suffix, codec, rates):
    halves = zip(np.split(speech, [96_000]), rates, strict=True)
    parts = [write_audio(tmp_path / f"part.{suffix}", half, codec, rate).read_bytes() for half, rate in halves]
    (path := tmp_path / f"joined.{suffix}").write_bytes(b"".join(parts))
    assert_at(found_in(path, lantern), LANTERNS, within=0.25)


@pytest.mark.parametrize(("suffix", "codec"), [("mp3", "libmp3lame"), ("flac", "flac"), ("m4a", "aac")])
def test_a_damaged_frame_is_named_and_the_rest_keeps_its_times(lantern, speech, tmp_path, caplog, suffix, codec):
    path = write_audio(tmp_path / f"speech.{suffix}", speech, codec, 44100)
    with av.open(path) as file:
        packet = next(one for one in file.demux() if one.pts * one.time_base > 4)
    data = bytearray(path.read_bytes())
    start = packet.pos + 16 * (suffix == "flac")
    data[start : start + 64] = np.random.default_rng(1).bytes(64)
    path.write_bytes(data)
    assert_at(found_in(path, lantern), LANTERNS)
    assert re.search(rf"speech.{suffix}: is damaged or joined at (3.[89]|4.[01]) s", caplog.text)


def _video(path, tracks, default=0):
    """Each track is a list of (start_s, samples)."""
    with av.open(path, "w") as file:
        streams = [file.add_stream("pcm_s16le", 16000, layout="mono") for _ in tracks]
        picture = file.add_stream("ffv1", 1, width=16, height=16)
        streams[default].disposition = av.stream.Disposition.default
        file.mux(picture.encode(av.VideoFrame(16, 16)))
        for stream, runs in zip(streams, tracks, strict=True):
            for start_s, samples in runs:
                for at in range(0, len(samples), 1600):
                    packet = av.Packet(samples[at : at + 1600].tobytes())
                    packet.stream, packet.time_base = stream, Fraction(1, 16000)
                    packet.pts = packet.dts = start_s * 16000 + at
                    file.mux(packet)
    return path


def test_a_video_is_heard_by_its_default_track(lantern, speech, tmp_path):
    path = _video(tmp_path / "film.mkv", [[(0, speech[::-1])], [(0, speech)]], default=1)
    assert_at(found_in(path, lantern), LANTERNS)


def test_a_late_start_and_a_gap_keep_the_players_times(lantern, speech, tmp_path):
    path = _video(tmp_path / "film.mkv", [[(2, speech[:96_000]), (11, speech[96_000:])]])
    assert_at(found_in(path, lantern), np.add(LANTERNS, [[2], [5]]))


def _wav(path, frames):
    path.write_bytes(wav_bytes(frames.astype("<i2").tobytes(), 16000, frames.shape[1]))
    return path


@pytest.mark.parametrize("weights", [[0, 0, 0, 1, 0, 0], [1, -1], [1] * 9, [0] * 31 + [1], [1, -1, 1, -1]])
def test_no_channel_is_dropped_and_none_cancels(lantern, speech, tmp_path, weights):
    frames = speech[:, None] * np.array(weights, np.int16)
    np.testing.assert_allclose(decode(_wav(tmp_path / "many.wav", frames)), speech / 32768, atol=1e-4)
    assert_at(heard(earmark.Spotter(lantern, channels=len(weights), backend="numpy"), frames), LANTERNS)


def test_one_channel_can_be_chosen(lantern, lantern_file, speech, tmp_path):
    frames = np.stack([speech // 8, np.roll(speech, 50_000)[::-1]], 1)
    path, options = _wav(tmp_path / "array.wav", frames), ["--keyword", lantern_file, "--json", "--channel"]
    assert len(found_in(path, lantern)) < 2
    with earmark.only_channel(1):
        assert_at(found_in(path, lantern), LANTERNS)
        assert earmark.search_audio(path, SPEECH_SPAN, jobs=2, top=1)[0].score > 4
    assert len(events(run("detect", path, *options, 1))) == 2
    assert len(events(run("listen", "--stdin", "--channels", 2, *options, 1, stdin=frames.tobytes()))) == 2
    assert_refused(run("detect", path, *options, 3), path, "no channel 3")


@pytest.mark.parametrize(("suffix", "codec"), [("wav", "pcm_s16le"), ("flac", "flac")])
def test_a_file_that_is_cut_short_is_named(speech, tmp_path, caplog, suffix, codec):
    data = (path := write_audio(tmp_path / f"cut.{suffix}", speech, codec)).read_bytes()
    decode(path)
    assert caplog.text == ""
    path.write_bytes(data[: len(data) // 2])
    assert len(decode(path)) > 16000
    assert f"cut.{suffix}: is cut short" in caplog.text
