"""Finds the text that a missed hunk or anchor was most likely meant for."""

import difflib
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

_CANDIDATES = 20
_MAX_LINES = 40
_MAX_COLUMNS = 300


def closest_text(wanted: Sequence[str], lines: Sequence[str]) -> str:
    """Numbered lines of the file, with a note where they differ only in ways that cannot be seen."""
    wanted = wanted[:_MAX_LINES]
    places = defaultdict(list)
    for number, line in enumerate(lines):
        for word in set(re.findall(r"\w+", line)):
            places[word].append(number)
    votes: Counter[int] = Counter()  # Each shared word votes for a start, a rare one more strongly.
    for offset, line in enumerate(wanted):
        for word in set(re.findall(r"\w+", line)):
            votes.update(
                dict.fromkeys(
                    (max(n - offset, 0) for n in places[word]), 1000 // (len(places[word]) or 1) + 1
                )
            )

    def window(start: int) -> Sequence[str]:
        return lines[start : start + len(wanted)]

    def likeness(start: int) -> float:
        pairs = zip(wanted, window(start), strict=False)
        return sum(
            difflib.SequenceMatcher(None, a[:_MAX_COLUMNS], b[:_MAX_COLUMNS]).ratio() for a, b in pairs
        )

    candidates = heapq.nlargest(_CANDIDATES, votes, key=votes.__getitem__) or range(min(len(lines), 2000))
    if not candidates:
        return "an empty file"
    start = max(candidates, key=likeness)
    found = window(start)
    text = "".join(f"{start + n:5} | {line[:_MAX_COLUMNS].rstrip()}\n" for n, line in enumerate(found, 1))
    if found != wanted and [line.split() for line in found] == [line.split() for line in wanted]:
        text += "(it differs only in spaces, tabs or line ends)\n"
    return f"the closest text is\n{text}"
