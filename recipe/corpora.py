"""Which files of each public corpus train the bundled base, and which are kept for development.

    python recipe/corpora.py CORPORA OUT

links the training files into OUT/speech, OUT/bank and OUT/noise. docs/model-card.md says what CORPORA holds.
"""

import re
import sys
import tomllib
from pathlib import Path

DEVELOPMENT = tomllib.loads(Path(__file__).with_name("development-speakers.toml").read_text())
RESERVED_NOISE = {"city", "train", "coffee-shop", "rain"}
SHARE_ALIKE_NOISE = {"pink-noise", "white-noise"}
DEVELOPMENT_LANGUAGE = "it"
NOT_SPEECH = re.compile("silence|beep|tone|monkeys")


def librispeech(root: Path, development: bool = False) -> list[Path]:
    files = sorted(root.glob("speech-preprocessing-librispeech/test-clean/LibriSpeech/test-clean/*/*/*.flac"))
    return [f for f in files if (f.name.split("-")[0] in DEVELOPMENT["librispeech"]) == development]


def speechocean(root: Path, development: bool = False) -> list[Path]:
    corpus = root / "speechocean762"
    files = [corpus / line.split()[1] for line in (corpus / "train/wav.scp").read_text().splitlines()]
    return [f for f in files if (f.parent.name.removeprefix("SPEAKER") in DEVELOPMENT["speechocean"]) == development]


def command_speaker(file: Path) -> str:
    return file.name.split("_")[-3]


def speech_commands(root: Path, development: bool = False) -> list[Path]:
    files = sorted(root.glob("PICO-tinyML-benchmark/MLTK_keyworkSpotting/dataset/*/*_nohash_*.wav"))
    return [f for f in files if (command_speaker(f) in DEVELOPMENT["speech_commands"]) == development]


def asterisk_italian(root: Path) -> list[Path]:
    """For development only: the prompts are share-alike."""
    sounds = root / "debian/usr/share/asterisk/sounds"
    files = (file for voice in DEVELOPMENT["asterisk"] for file in sorted((sounds / voice).rglob("*.g722")))
    return [file for file in files if not NOT_SPEECH.search(str(file.relative_to(sounds)))]


def _matching(root: Path, *patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in sorted(root.glob(pattern))]


def words_alone(root: Path) -> list[Path]:
    """Parts of Speech Commands' training set, by about a thousand more speakers. A clip that two hold counts once."""
    copies = ("isolated-speech-commands", "SpeechCommandClassifier", "speech-commands-recognition")
    files = {(f.parent.name, f.name): f for f in _matching(root, *(f"{copy}/**/*_nohash_*.wav" for copy in copies))}
    return [file for file in files.values() if command_speaker(file) not in DEVELOPMENT["speech_commands"]]


def acted_lines(root: Path) -> list[Path]:
    return _matching(root, "voice-emotion-analysis/wav/*.wav")


def small_languages(root: Path) -> list[Path]:
    """Common Voice in Twi, Uzbek and Spanish."""
    folders = ("audio-for-Twi-TTS/clips", "transcription_training/dataset/*", "Common-voice-spanish")
    return _matching(root, *(f"{folder}/*.mp3" for folder in folders))


def world_sentences(root: Path) -> list[Path]:
    """Over 2,000 speakers of some 50 languages."""
    files = root.glob("rsample-100-cv-corpus-6.1-2020-12-11/*/clips/*.mp3")
    return sorted(f for f in files if f.parts[-3] != DEVELOPMENT_LANGUAGE)


def common_voice(root: Path) -> list[Path]:
    """Hours each of English, Mandarin and Persian."""
    return _matching(root, "whisper/dataset/clips/*.mp3", "mychinesemultipa/zh-CN/clips/*.mp3", "SR/clips/*.mp3")


def more_accents(root: Path) -> list[Path]:
    """A part of two large sets of Common Voice's English: the whole would swamp the other languages."""
    return _matching(root, "Accent_Classification/Data/clips/*.mp3", "HW5_Dataset/en/clips/*.mp3")[::5]


def tonal_sentences(root: Path) -> list[Path]:
    """Mandarin, and Ibibio without its few clips of several minutes."""
    ibibio = [file for file in _matching(root, "IbibioVoice/clips/*.mp3") if file.stat().st_size < 80_000]
    return ibibio[::2] + _matching(root, "kaldi-asr-aishell-sample/AISHELL_Sample_data/*.wav")


def digits(root: Path) -> list[Path]:
    return _matching(root, "AudioMNIST/data/*/*.wav")[::10]


def few_phrases(root: Path) -> list[Path]:
    return _matching(root, "an4/wav/*/*/*.wav", "speech-to-intent-benchmark/data/speech/clean/*")


def training_speech(root: Path) -> list[Path]:
    sentences = (librispeech, speechocean, world_sentences, small_languages, common_voice, acted_lines, few_phrases)
    kinds = (*sentences, more_accents, tonal_sentences, speech_commands, words_alone, digits)
    return [file for kind in kinds for file in kind(root)]


def bank_speech(root: Path) -> list[Path]:
    """Many voices and many different words. Corpora that repeat a few would teach a keyword to reject itself."""
    return librispeech(root)[::6] + speechocean(root)[::3] + world_sentences(root)[::4] + common_voice(root)[::40]


def training_noise(root: Path) -> list[Path]:
    blanket = root.glob("blanket/data/resources/sounds/*.ogg")
    allowed = [f for f in blanket if f.stem not in RESERVED_NOISE | SHARE_ALIKE_NOISE]
    return sorted(allowed) + _matching(
        root, "moodist/public/sounds/*/*.mp3", "ESC-10/*/*.ogg", "geogram/sounds/*/*.mp3"
    )


def main(root: Path, out: Path) -> None:
    for kind, choose in (("speech", training_speech), ("bank", bank_speech), ("noise", training_noise)):
        files = choose(root)
        (out / kind).mkdir(parents=True)
        for number, file in enumerate(files):
            (out / kind / f"{number:05d}{file.suffix}").symlink_to(file.absolute())
        print(f"{len(files)} {kind} files in {out / kind}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
