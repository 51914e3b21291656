"""What a translation unit means: its unoptimised LLVM IR, less all that depends on its neighbours.

A macro or overload that leaks from another file changes a function's IR, and so its digest here.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b

from forkship.compile.unity.flow import canonical

IR_FLAGS = (
    "-O0 -g0 -S -emit-llvm -Xclang -disable-llvm-passes -fdiscard-value-names"
    " -w -Qunused-arguments -ferror-limit=0 -fno-caret-diagnostics -fno-color-diagnostics"
)

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_FUNCTION = re.compile(rf"^define ([^@\n]*)@({_NAME})((?s:.*?))\n}}$", re.MULTILINE)
_VARIABLE = re.compile(
    rf"^@({_NAME}) = ((?:[a-z_]+(?:\(\w+\))? )*?(?:global|constant|alias|ifunc) )(.*)", re.M
)
_TYPE = re.compile(rf"^(%{_NAME}) = type (.*)", re.MULTILINE)
_ATTRIBUTES = re.compile(r'^attributes (#\d+) = (?:.*("target-features"="[^"]*"))?', re.MULTILINE)
_TOKEN = re.compile(rf'(c"[^"]*"|@{_NAME}|%"[^"]*"|%[a-z]+\.[\w.]+| #\d+)')
# These say only how much of a type was known at that point, or number something within the unit.
_NOISE = re.compile(
    rf",? (?:align \d+|dereferenceable(?:_or_null)?\(\d+\)|![a-z][\w.]* !\d+|comdat\(\${_NAME}\))"
)
_NUMBERING = re.compile(r'\d+\$_\d+|\.\d+(?="?$)')
_PATH = re.compile(r'c"([\w./+-]*/[\w.+-]+)\\00"')
_PER_UNIT = ("llvm.", "_GLOBAL__sub_I_", "__tls_init", "__tls_guard")
_INITIALISERS = ("__cxx_global_", "__dtor_")


@dataclass
class Meaning:
    # By name. Lambdas and initialisers lose their numbers, so a name can have several digests.
    fixed: dict[str, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    # These may be absent from a group.
    inline: dict[str, set[bytes]] = field(default_factory=lambda: defaultdict(set))
    exports: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    state: set[str] = field(default_factory=set)  # static variables that its functions use
    sizes: dict[str, int] = field(default_factory=dict)  # lines of each function


def read_meaning(ir: str) -> Meaning:
    ir = _NOISE.sub("", ir)
    variables = _VARIABLE.findall(ir)
    definitions = []
    for kind, name, function in _FUNCTION.findall(ir):
        body, handlers = canonical(function)
        definitions.append((name, kind, body))
        if handlers:  # Clang drops them where it has seen that nothing can throw.
            definitions.append((f"catch in {name}", "internal linkonce", handlers))
    definitions += [entry for entry in variables if not entry[1].startswith(("external ", "extern_weak "))]
    digests = _Digests(ir, {f"@{name}": body for name, kind, body in variables if "private " in kind})
    statics = {name for name, kind, _ in variables if "internal " in kind and kind.endswith("global ")}
    meaning, used = Meaning(), set()
    for name, kind, body in definitions:
        plain = _NUMBERING.sub("", name)
        if "private " in kind or "available_externally " in kind or name.strip('"').startswith(_PER_UNIT):
            continue
        digest, names = digests.of(body)
        (meaning.inline if "linkonce" in kind else meaning.fixed)[plain].add(digest)
        meaning.sizes[plain] = meaning.sizes.get(plain, 0) + body.count("\n")
        used |= names
        if "internal " not in kind:
            meaning.exports.add(name)
        if not name.startswith(_INITIALISERS):
            meaning.state |= names & statics
    meaning.imports = used.difference(name for name, _, _ in definitions)
    return meaning


def changed_members(merged: Meaning, members: Sequence[Meaning]) -> list[int]:
    """The indexes of those that mean something else in the merged unit."""

    def is_changed(member: Meaning) -> bool:
        lost = (digests - merged.fixed.get(name, set()) for name, digests in member.fixed.items())
        kept = (digests & merged.inline.get(name, digests) for name, digests in member.inline.items())
        return any(lost) or not all(kept)

    return [index for index, member in enumerate(members) if is_changed(member)]


class _Digests:
    """Types and literals are numbered in order of appearance, so each stands for its contents."""

    def __init__(self, ir: str, literals: dict[str, str]) -> None:
        self._contents = dict(_TYPE.findall(ir)) | literals
        self._known = {f" {number}": features for number, features in _ATTRIBUTES.findall(ir)}

    def of(self, body: str) -> tuple[bytes, set[str]]:
        """Also the symbols that it names."""
        if path := _PATH.search(body) if body.startswith("[") else None:
            body = posixpath.normpath(path[1])  # __FILE__ spells out the route that found a header
        parts = _TOKEN.split(body)
        tokens = set(parts[1::2])
        self._learn(tokens)
        parts[1::2] = map(self._known.__getitem__, parts[1::2])
        names = {token[1:] for token in tokens if token[0] == "@"}
        return blake2b("".join(parts).encode(), digest_size=16).digest(), names

    def _learn(self, tokens: Iterable[str]) -> None:
        for token in tokens:
            if token in self._known:
                continue
            self._known[token] = _NUMBERING.sub("", token)  # until then, for a literal that names itself
            if token in self._contents:
                self._known[token] = self.of(self._contents[token])[0].hex()
