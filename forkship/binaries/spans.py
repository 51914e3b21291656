"""Cuts code sections into functions, and tells code from the data that may lie between or within them."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from forkship.binaries.image import Label, Section

LONGEST_SPAN = 1 << 20
# Bytes that are not code do not decode to this many sensible instructions in a row.
CONVINCING_RUN = 64


class Span(NamedTuple):
    start: int
    end: int
    function: str | None
    is_entry: bool  # a function is known to start here


class Use(NamedTuple):
    feature: str
    total: int
    address: int
    example: str


def code_spans(section: Section, labels: Iterable[Label]) -> Iterator[Span]:
    """The whole section as consecutive spans, less what its labels mark as data."""
    size = section.content.size
    inside = sorted((label for label in labels if 0 <= label.offset < size), key=lambda label: label.offset)
    starts = {offset: list(group) for offset, group in groupby(inside, key=lambda label: label.offset)}
    ends = {min(label.offset + label.size, size) for label in inside if label.size > 0}
    name, name_end, data_end = None, 0, 0  # a name of unknown size has no end but the next label
    for start, end in pairwise(sorted({0, size, *starts, *ends})):
        here = starts.get(start, [])
        is_entry = any(label.holds == "function" for label in here)
        named = [label for label in here if label.name]
        if start >= name_end:  # a label within a function of known size does not rename it
            if named:
                name = max(named, key=lambda label: (label.holds == "function", label.size)).name
                name_end = max(start + label.size if label.size else 0 for label in here)
            elif is_entry or name_end:
                name, name_end = None, 0
        if data := [label for label in here if label.holds == "data"]:
            data_end = max(start + label.size if label.size else end for label in data)
        elif is_entry:
            data_end = 0
        if start >= data_end:
            for piece in range(start, end, LONGEST_SPAN):
                yield Span(piece, min(piece + LONGEST_SPAN, end), name, is_entry and piece == start)


def convincing_runs(
    count: int, senseless: Sequence[int], exits: Sequence[int], is_entry: bool
) -> Iterator[range]:
    """Of `count` decoded instructions, some of them senseless, the indexes of those that are surely code.

    A run between senseless instructions counts if it opens a function or is long, and only as far as its
    last jump, call or return: code never runs on into data.
    """
    for before, after in pairwise([-1, *senseless, count]):
        if (before < 0 and is_entry) or after - before > CONVINCING_RUN:
            earlier_exits = bisect_left(exits, after)
            if earlier_exits:
                # After data, the first few instructions may still be data, or out of step.
                first = 0 if before < 0 else exits[min(bisect_left(exits, before), earlier_exits - 1)] + 1
                yield range(max(first, before + 1), exits[earlier_exits - 1] + 1)
