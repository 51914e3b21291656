"""Spells a function's IR in one way, whichever of its calls Clang has found cannot throw.

Clang knows that of the functions it has already compiled, so it differs between a file and its group.
"""

import re
from collections import Counter

_LABEL = re.compile(r"\n\n(\d+):.*")
_JUMP = re.compile(r"(?<!unwind )label %(\d+)")
_AFTER_INVOKE = re.compile(r"\n +to label %(\d+) unwind label %\d+")
_FALL_THROUGH = re.compile(r"\n  br label %(\d+)\n\n%\1:")
_PERSONALITY = re.compile(r" personality ptr @\w+")
_CAUGHT_TYPE = re.compile(r"@llvm\.eh\.typeid\.for.*")
_CLEANUP_FLAG = re.compile(r"\n  store i1 (?:true|false), .*")  # a bool of the source is an i8
_SLOT = re.compile(r"\n  (%\d+) = alloca .*")
_INCOMING_BLOCK = re.compile(r", %\d+ \]")
_VALUE = re.compile(r"(%\d+)")


def canonical(function: str) -> tuple[str, str]:
    """What runs when nothing throws, and then the `catch` blocks. Cleanups are left out."""
    entry, *rest = _LABEL.split(_CLEANUP_FLAG.sub("", function).rstrip())
    blocks = dict(zip(rest[::2], rest[1::2], strict=True))
    usual, handlers = blocks, {}
    if " landingpad " in function:
        usual = _reached(_JUMP.findall(entry), blocks)
        starts = [label for label, block in blocks.items() if "@__cxa_begin_catch" in block]
        handlers = {label: block for label, block in _reached(starts, blocks).items() if label not in usual}
    slots = {slot[1]: slot[0] for slot in _SLOT.finditer(entry)}
    numbers: dict[str, str] = {}

    def spelled(first: str, blocks: dict[str, str]) -> str:
        text = first + "".join(f"\n\n%{label}:{block}" for label, block in blocks.items())
        text = _AFTER_INVOKE.sub(r"\n  br label %\1", text).replace(" invoke ", " call ")
        jumps = Counter(_JUMP.findall(text))
        text = _FALL_THROUGH.sub(lambda jump: "" if jumps[jump[1]] == 1 else jump[0], text)
        parts = _VALUE.split(_INCOMING_BLOCK.sub(" ]", text))
        new = [value for value in dict.fromkeys(parts[1::2]) if value not in numbers]
        numbers.update((value, f"%{number}") for number, value in enumerate(new, len(numbers)))
        parts[1::2] = map(numbers.__getitem__, parts[1::2])
        return "".join([*parts, *(_VALUE.sub("", slots[value]) for value in new if value in slots)])

    main = spelled(_SLOT.sub("", _PERSONALITY.sub("", entry)), usual)
    return main, spelled("".join(sorted(set(_CAUGHT_TYPE.findall(function)))), handlers) if handlers else ""


def _reached(pending: list[str], blocks: dict[str, str]) -> dict[str, str]:
    reached = set()
    while pending:
        if (label := pending.pop()) not in reached:
            reached.add(label)
            pending += _JUMP.findall(blocks[label])
    return {label: block for label, block in blocks.items() if label in reached}
