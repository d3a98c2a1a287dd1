import zlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import earmark
from earmark.device.formats.container import flattened
from tests.support import assert_refused, run


def tables(keyword):
    return {name: array.tolist() for name, array in flattened(keyword.tables()).items()}


def test_it_is_the_documented_bytes(lantern):
    (blob,), (template,) = earmark.to_blobs(lantern), lantern.templates
    floats = [getattr(table, "scale", table) for table in template]
    values = [table.values for table in template if hasattr(table, "values")]
    body = b"EMKB\1\7\0\0" + bytes.fromhex(lantern.model.id) + b"".join(x.tobytes() for x in floats + values)
    assert blob == body + zlib.adler32(body).to_bytes(4, "little")
    assert len(blob) <= 64_000


@given(st.lists(st.floats(-(2**39), 2**39, width=32), min_size=7, max_size=7))
def test_every_float_comes_back_exactly(base, lantern, numbers):
    keyword = replace(lantern, templates=(lantern.templates[0]._replace(member_bias=np.float32(numbers)),))
    assert tables(earmark.from_blobs("word", earmark.to_blobs(keyword), base=base)) == tables(keyword)


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_any_damage_is_noticed(base, lantern, share, flip, cut):
    data = bytearray(earmark.to_blobs(lantern)[0])
    data[at := int(share**4 * len(data))] ^= flip
    with pytest.raises(earmark.EarmarkError, match="blob 1: "):
        earmark.from_blobs("word", [bytes(data[:at] if cut else data)], base=base)


def test_convert_goes_both_ways(lantern, garden, tmp_path):
    family = replace(lantern, templates=lantern.templates + garden.templates)
    family.save(tmp_path / "a.kws")
    assert run("convert", "a.kws", "--output", "a.blob", cwd=tmp_path).returncode == 0
    assert run("convert", "a-0.blob", "a-1.blob", "--name", "a/b", "--output", "b.kws", cwd=tmp_path).returncode == 0
    back = earmark.Keyword.load(tmp_path / "b.kws")
    assert (back.name, tables(back)) == ("a/b", tables(family))
    assert_refused(run("convert", "a.kws", "--output", "c.kws", cwd=tmp_path), "a.kws", "not a keyword blob")
    assert_refused(run("convert", "a.kws", "--output", "c.bin", cwd=tmp_path), "ending in .blob")
