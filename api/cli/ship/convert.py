"""`earmark convert`."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from earmark.device.errors import EarmarkError
from earmark.device.formats.blob_files import MAGIC, SUFFIX
from earmark.device.formats.files import check_output, write_bytes
from earmark.device.formats.keyword import Keyword
from earmark.device.methods.aligned.method import is_same_word
from earmark.export.exporting import from_blobs, to_blobs
from earmark.trainer.enrol.keyword_folder import KeywordFolder


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="FILE", help="one .kws file, or one to four blobs")
    add("--output", required=True, metavar="FILE", help="a name that ends in .blob or .kws")
    add("--name", help="the keyword's name, which a blob lacks (default: the output's)")
    add("--base", metavar="BASE", help="the base that the blobs were enrolled on (default: the bundled one)")


def run(args: Namespace) -> int:
    output = Path(args.output)
    if output.suffix == ".kws":
        with KeywordFolder(output).claimed(name := args.name or output.stem) as earlier:
            if earlier and earlier.takes:
                raise EarmarkError(f"{output}: was enrolled here, not converted; delete it, or choose another --output")
            from_blobs(name, args.inputs, base=args.base).save(output)
        print(f"Wrote {output}.")
        return 0
    if output.suffix != SUFFIX or len(args.inputs) > 1:
        raise EarmarkError(f"{output}: give one keyword and an output ending in .blob, or blobs and one ending in .kws")
    blobs = to_blobs(keyword := Keyword.load(args.inputs[0]))
    paths = [output.with_stem(f"{output.stem}-{n}") for n in range(len(blobs))] if blobs[1:] else [output]
    for path in paths:
        check_output(path, MAGIC, partial(is_same_word, keyword))
    for path, data in zip(paths, blobs, strict=True):
        write_bytes(path, data)
        print(f"Wrote {path}.")
    return 0
