"""`earmark convert`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from earmark.device import blob
from earmark.device.blob_files import SUFFIX, is_same_word
from earmark.device.errors import EarmarkError
from earmark.device.files import check_output, replacing
from earmark.device.keyword import Keyword
from earmark.exporting import from_blobs, to_blobs
from earmark.trainer.keyword_folder import KeywordFolder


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
        check_output(path, blob.MAGIC, partial(is_same_word, keyword))
    for path, data in zip(paths, blobs, strict=True):
        with replacing(path) as file:
            file.write(data)
        print(f"Wrote {path}.")
    return 0
