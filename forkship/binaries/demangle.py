"""The name of a CUDA kernel, from its symbol.

A kernel is never a class member, so its name is the start of the symbol: namespaces, then one identifier.
A full demangler would spend its time on template arguments that are then dropped.
"""

import re

START = re.compile(r"(?:__nv_static_\w+?)?_Z(N?)")
PART = re.compile(r"L?([1-9][0-9]{0,3})")
UNNAMED_NAMESPACES = ("_GLOBAL__N_", "_INTERNAL_")


def function_name(symbol: str) -> str:
    """`_ZN2ns5scaleIfEEvPT_` gives `ns::scale`. A symbol of any other form is returned as it is."""
    start = START.match(symbol)
    if not start:
        return symbol
    names, position = [], start.end()
    while part := PART.match(symbol, position):
        position = part.end() + int(part[1])
        if position > len(symbol):
            return symbol
        names.append(symbol[part.end() : position])
        if not start[1]:  # not nested: what follows is a parameter's type
            break
    return "::".join(name for name in names if not name.startswith(UNNAMED_NAMESPACES)) or symbol
