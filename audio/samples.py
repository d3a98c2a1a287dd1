"""The bundled audio, which the demo, the reference vectors and the profiler use. It is synthesized: see NOTICE."""

from pathlib import Path

FOLDER = Path(__file__).parent / "data"
KEYWORD = "hey lantern"
TAKES, SPEECH, TRANSCRIPT = FOLDER / "takes", FOLDER / "speech.ogg", FOLDER / "speech.txt"
