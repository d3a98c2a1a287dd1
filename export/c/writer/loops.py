"""The loops that fill one array."""

import numpy as np

from earmark.export.c.writer.buffers import Buffer
from earmark.export.c.writer.elements import Elements, factor_places
from earmark.export.c.writer.function import Function
from earmark.export.c.writer.indices import Index, flattened, replaced
from earmark.export.graphs.graph import Node, Value

BANDED_SHARE = 0.25
SHARED_COLUMNS, SHARED_LANES = 4, 16


def copy(elements: Elements, value: Value, home: Buffer, row: Buffer | None = None) -> Function:
    """To `home`, or to the row of it whose number `row` holds."""
    code, size = Function("copy", home), value.example.size
    start = Index.of(code.load(row, Index()), home.count // size) * size if row else Index()
    with code.loops(value.shape) as place:
        code.store(home, start + flattened(place, value.shape), elements.read(code, value, place))
    return code


def move(source: Buffer, home: Buffer) -> Function:
    code = Function("move", home)
    code.line(f"memcpy({code.pointer(home)}, {code.pointer(source)}, {source.size});")
    return code


def push(new: Buffer, home: Buffer) -> Function:
    """`new` goes in at the end of `home`, and as much drops out at its start."""
    code = Function("push", home)
    start = code.pointer(home)
    code.line(f"memmove({start}, {start} + {new.count}, {home.size - new.size});")
    code.line(f"memcpy({start} + {home.count - new.count}, {code.pointer(new)}, {new.size});")
    return code


def by_formula(elements: Elements, node: Node, value: Value, home: Buffer) -> Function:
    code = Function(node.kind.lower(), home)
    with code.loops(value.shape) as place:
        code.store(home, flattened(place, value.shape), elements.computed(code, value, place))
    return code


def concat(elements: Elements, node: Node, home: Buffer) -> Function:
    code, axis, start = Function("concat", home), node.attributes["axis"], 0
    for part in node.inputs:
        with code.loops(part.shape) as place:
            flat = flattened(replaced(place, axis, place[axis] + start), node.outputs[0].shape)
            code.store(home, flat, elements.read(code, part, place))
        start += part.shape[axis]
    return code


def shares_rows(elements: Elements, node: Node) -> bool:
    """Whether `dot_products` suits a matrix product."""
    left, right = (value.shape for value in node.inputs)
    is_long = left[-1] >= 4 * SHARED_LANES and left[-1] % SHARED_LANES == 0
    return elements.style.vectors and is_long and len(right) > 1 and right[-1] % SHARED_COLUMNS == 0


def dot_products(elements: Elements, node: Node, home: Buffer) -> Function:
    """A few columns at once, so that each element of the left-hand matrix is read less often."""
    code, shape = Function("dot_products", home), node.outputs[0].shape
    with code.loops((*shape[:-1], shape[-1] // SHARED_COLUMNS)) as (*row, group):
        places = [[*row, group * SHARED_COLUMNS + column] for column in range(SHARED_COLUMNS)]
        for column in range(SHARED_COLUMNS):
            code.line(f"float lanes{column}[{SHARED_LANES}] = {{0}};")
        with code.loop(node.inputs[0].shape[-1] // SHARED_LANES) as stretch:
            code.line("EM_ACROSS_LANES")
            with code.loop(SHARED_LANES) as lane:
                for column, place in enumerate(places):
                    term = elements.term(code, node, place, stretch * SHARED_LANES + lane)
                    code.line(f"lanes{column}[{lane}] += {term};")
        for column, place in enumerate(places):
            code.store(home, flattened(place, shape), f"em_add_lanes(lanes{column}, {SHARED_LANES})")
    return code


def cumulative_sum(elements: Elements, node: Node, home: Buffer) -> Function:
    code, source = Function("cumulative_sum", home), node.inputs[0]
    axis = int(node.inputs[1].example) % len(source.shape)
    with code.loops([1 if own == axis else size for own, size in enumerate(source.shape)]) as first:
        code.line(f"{home.storage.ctype} total = 0;")
        with code.loop(source.shape[axis]) as index:
            place = replaced(first, axis, index)
            code.line(f"total += {elements.read(code, source, place)};")
            code.store(home, flattened(place, source.shape), "total")
    return code


def _banded_product(elements: Elements, node: Node, home: Buffer) -> Function | None:
    """For a fixed matrix whose columns are zero but for a short stretch, as mel filters are."""
    (left, right), shape = node.inputs, node.outputs[0].shape
    if not (right.fixed and len(right.shape) == 2):
        return None
    is_used = right.example != 0
    firsts, ends = is_used.argmax(0), len(is_used) - is_used[::-1].argmax(0)
    if (ends - firsts).mean() > BANDED_SHARE * len(is_used):
        return None
    stretches = [column[first:end] for column, first, end in zip(right.example.T, firsts, ends, strict=True)]
    code = Function("banded_product", home)
    tables = [elements.constants.table(array) for array in (np.concatenate(stretches), firsts, ends)]
    with code.loops(shape[:-1]) as row:
        code.line(f"const float *weight = {code.pointer(tables[0])};")
        with code.loop(shape[-1]) as column:
            first, end = (code.load(table, column) for table in tables[1:])
            code.line("float total = 0;")
            with code.block(f"for (int k = {first}; k < {end}; k++)"):
                code.line(f"total += {elements.read(code, left, [*row, Index.of('k', len(is_used))])} * *weight++;")
            code.store(home, flattened([*row, column], shape), "total")
    return code


def product_by_rows(elements: Elements, node: Node, home: Buffer) -> Function:
    """Each row of the result is a weighted sum of the right-hand matrix's rows."""
    if banded := _banded_product(elements, node, home):
        return banded
    code, (left, right), shape = Function("product", home), node.inputs, node.outputs[0].shape
    with code.loops(shape[:-1]) as row:
        with code.loop(shape[-1]) as column:
            code.store(home, flattened([*row, column], shape), "0")
        with code.loop(left.shape[-1]) as inner:
            weight = elements.read(code, left, factor_places(node, [*row, Index()], inner)[0])
            code.line(f"const {home.storage.ctype} weight = {weight};")
            with code.loop(shape[-1]) as column:
                term = elements.read(code, right, factor_places(node, [*row, column], inner)[1])
                code.line(f"{code.element(home, flattened([*row, column], shape))} += weight * {term};")
    return code
