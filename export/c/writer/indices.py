"""Positions in an array as sums of loop counters, so that slices, reshapes and windows cost no copy."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Atom:
    """A C expression whose value is from 0 to `count` - 1."""

    text: str
    count: int
    quotient_of: tuple[Index, int] | None = None


def _remainder(whole: Index, size: int) -> Atom:
    return Atom(f"(({whole}) % {size})", size)


@dataclass(frozen=True)
class Index:
    terms: tuple[tuple[Atom, int], ...] = ()
    constant: int = 0

    @classmethod
    def of(cls, text: str, count: int) -> Index:
        return cls(((Atom(text, count), 1),)) if count > 1 else cls()

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.terms, self.constant + other)
        factors = Counter(dict(self.terms))
        factors.update(dict(other.terms))
        return Index(tuple(term for term in factors.items() if term[1]), self.constant + other.constant)

    def __mul__(self, factor: int) -> Index:
        return Index(tuple((atom, own * factor) for atom, own in self.terms if factor), self.constant * factor)

    @property
    def low(self) -> int:
        return self.constant + sum(min(factor, 0) * (atom.count - 1) for atom, factor in self.terms)

    @property
    def high(self) -> int:
        return self.constant + sum(max(factor, 0) * (atom.count - 1) for atom, factor in self.terms)

    def __divmod__(self, size: int) -> tuple[Index, Index]:
        """C divides only where the counters' ranges do not settle the answer."""
        quotient = Index()
        for atom, factor in self.terms:
            quotient += Index(((atom, 1),)) * int(factor / size)
        rest = self + quotient * -size
        quotient, rest = quotient + rest.low // size, rest + rest.low // size * -size
        if rest.high < size:
            return quotient, rest
        divided = Atom(f"(({rest}) / {size})", rest.high // size + 1, (rest, size))
        return quotient + Index(((divided, 1),)), Index(((_remainder(rest, size), 1),))

    def rejoined(self) -> Index:
        """With each quotient and remainder that make up their whole again replaced by it."""
        factors = dict(self.terms)
        for atom, factor in self.terms:
            if atom.quotient_of:
                whole, size = atom.quotient_of
                remainder = _remainder(whole, size)
                if factors.get(remainder, 0) * size == factor:
                    parts = Index(((atom, size), (remainder, 1)))
                    return (self + (whole + parts * -1) * factors[remainder]).rejoined()
        return self

    def __str__(self) -> str:
        parts = [atom.text if factor == 1 else f"{factor} * {atom.text}" for atom, factor in self.terms]
        if self.constant or not parts:
            parts.append(str(self.constant))
        return " + ".join(parts).replace("+ -", "- ")


Place = Sequence[Index]
"""One index for each axis."""


def flattened(place: Place, shape: Sequence[int]) -> Index:
    flat = Index()
    for index, size in zip(place, shape, strict=True):
        flat = flat * size + (index if size > 1 else 0)
    return flat.rejoined()


def unflattened(flat: Index, shape: Sequence[int]) -> Place:
    place = [Index()] * len(shape)
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    for axis in reversed(axes[1:]):
        flat, place[axis] = divmod(flat, shape[axis])
    if axes:
        place[axes[0]] = flat
    return place


def broadcast(place: Place, shape: Sequence[int]) -> Place:
    """The place in an operand of this shape that NumPy pairs with `place`."""
    return [index if size > 1 else Index() for index, size in zip(place[len(place) - len(shape) :], shape, strict=True)]


def replaced(place: Place, axis: int, index: Index) -> Place:
    return [*place[:axis], index, *place[axis + 1 :]]
