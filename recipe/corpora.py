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
LEFT_OUT_LANGUAGES = {"it", "en", "en_GB", "en_US"}
"""Italian is kept for development, and there is English enough."""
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


def asterisk(root: Path, development: bool = False) -> list[Path]:
    sounds = root / "debian/usr/share/asterisk/sounds"
    voices = [v for v in sorted(sounds.glob("*_*_*")) if (v.name in DEVELOPMENT["asterisk"]) == development]
    return [f for v in voices for f in sorted(v.rglob("*.g722")) if not NOT_SPEECH.search(str(f.relative_to(v)))]


def games(root: Path) -> list[Path]:
    """Words, syllables and lines that Debian's games speak, in some thirty languages."""
    share = root / "debian/usr/share"
    words = [*share.glob("ktuberling/sounds/*/*.*"), *share.glob("klettres/*/*/*.ogg")]
    words = [f for f in words if not any(part == "it" or "@" in part for part in f.relative_to(share).parts)]
    # These two have hours from few voices, so a part of each is enough.
    stamps = sorted(f for f in share.glob("tuxpaint/stamps/**/*_desc_*.ogg") if not f.stem.endswith("_it"))[::2]
    lines = sorted(f for language in ("cs", "nl") for f in share.glob(f"games/fillets-ng/sound/*/{language}/*.ogg"))
    return sorted(words) + stamps + lines[::2]


def world_sentences(root: Path) -> list[Path]:
    """Over 2,000 speakers of some 50 languages. A part is enough of the corpora that have only one."""
    common_voice = root.glob("rsample-100-cv-corpus-6.1-2020-12-11/*/clips/*.mp3")
    parts = {"mychinesemultipa/zh-CN/clips/*.mp3": 10, "SR/clips/*.mp3": 4, "msc/audio/*.webm": 2}
    others = [file for pattern, step in parts.items() for file in sorted(root.glob(pattern))[::step]]
    return sorted(f for f in common_voice if f.parts[-3] not in LEFT_OUT_LANGUAGES) + others


def world_words(root: Path) -> list[Path]:
    """Mostly words said alone, in some 40 languages."""
    files = sorted(root.glob("GCompris-voices/**/*.ogg"))
    return [f for f in files if not LEFT_OUT_LANGUAGES & set(f.relative_to(root).parts)][::2]


def training_speech(root: Path) -> list[Path]:
    others = sorted([*root.glob("an4/wav/*/*/*.wav"), *root.glob("speech-to-intent-benchmark/data/speech/clean/*")])
    kinds = (librispeech, speechocean, speech_commands, asterisk, games, world_sentences, world_words)
    return [file for kind in kinds for file in kind(root)] + others


def bank_speech(root: Path) -> list[Path]:
    """Many voices and many different words. Corpora that repeat a few would teach a keyword to reject itself."""
    english = librispeech(root)[::4] + speechocean(root)[::2]
    return english + asterisk(root)[::10] + games(root)[::9] + world_sentences(root)[::14] + world_words(root)[::8]


def training_noise(root: Path) -> list[Path]:
    blanket = [f for f in root.glob("blanket/data/resources/sounds/*.ogg") if f.stem not in RESERVED_NOISE]
    moodist = root.glob("moodist/public/sounds/*/*.mp3")
    return sorted([*blanket, *moodist, *root.glob("ESC-10/*/*.ogg"), *root.glob("debian/usr/share/asterisk/moh/*")])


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
