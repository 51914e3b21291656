"""Spells a function's IR in one way, whichever of its calls Clang has found cannot throw.

Clang knows that of the functions it has already compiled, so it differs between a file and its group.
"""

import re

_LABEL = re.compile(r"\n\n(\d+):.*")
_JUMP = re.compile(r"(?<!unwind )label %(\d+)")
_AFTER_INVOKE = re.compile(r"\n +to label %(\d+) unwind label %\d+(?:\n\n%\1:)?")
_PERSONALITY = re.compile(r" personality ptr @\w+")
_CAUGHT_TYPE = re.compile(r"@llvm\.eh\.typeid\.for.*")
_SLOT = re.compile(r"\n  (%\d+) = alloca .*")
_INCOMING_BLOCK = re.compile(r", %\d+ \]")
_VALUE = re.compile(r"(%\d+)")


def canonical(function: str) -> str:
    entry, *rest = _LABEL.split(function.rstrip())
    blocks = dict(zip(rest[::2], rest[1::2], strict=True))
    caught = []
    if " landingpad " in function:
        caught = sorted(set(_CAUGHT_TYPE.findall(function)))
        blocks = _without_cleanups(entry, blocks)
    text = _PERSONALITY.sub("", entry) + "".join(f"\n\n%{label}:{block}" for label, block in blocks.items())
    text = _INCOMING_BLOCK.sub(" ]", _AFTER_INVOKE.sub("", text)).replace(" invoke ", " call ")
    slots = {slot[1]: slot[0] for slot in _SLOT.finditer(text)}
    parts = _VALUE.split(_SLOT.sub("", text))
    numbers = {value: f"%{number}" for number, value in enumerate(dict.fromkeys(parts[1::2]))}
    parts[1::2] = map(numbers.__getitem__, parts[1::2])
    declared = (_VALUE.sub("", slots[value]) for value in numbers if value in slots)
    return "".join([*parts, *declared, *caught])


def _without_cleanups(entry: str, blocks: dict[str, str]) -> dict[str, str]:
    """Keeps what runs when nothing throws, and the handlers."""
    pending = _JUMP.findall(entry) + [
        label for label, block in blocks.items() if "@__cxa_begin_catch" in block
    ]
    kept = set()
    while pending:
        if (label := pending.pop()) not in kept:
            kept.add(label)
            pending += _JUMP.findall(blocks[label])
    return {label: block for label, block in blocks.items() if label in kept}
