"""Works out which objects a linker takes from static libraries.

It takes an object whole, so merging one that it would leave out would run that one's initialisers.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from forkship.compile.graph import Edge
from forkship.compile.unity.meaning import Meaning


def linked_into(edges: Sequence[Edge], meanings: Mapping[str, Meaning]) -> dict[str, frozenset[str]]:
    """For each object, the programs and shared libraries that hold it."""
    links = {edge.output: edge for edge in edges if edge.links}

    @cache
    def contents(link: Edge) -> set[str]:
        own = [name for name in link.inputs if name in meanings]
        # The first to define a symbol provides it. None stands for a shared library.
        providers: dict[str, str | None] = {}
        named = link.others[: link.others.index("||")] if "||" in link.others else link.others
        for library in (link, *(links[name] for name in named if name in links)):
            is_shared = library is not link and not library.archives
            for name in contents(library) if is_shared else filter(meanings.__contains__, library.inputs):
                for symbol in meanings[name].exports:
                    providers.setdefault(symbol, None if is_shared else name)
        taken, pending = set(own), own
        while pending:
            for symbol in meanings[pending.pop()].imports:
                if (provider := providers.get(symbol)) and provider not in taken:
                    taken.add(provider)
                    pending.append(provider)
        return taken

    homes = defaultdict(set)
    for link in links.values():
        for name in () if link.archives else contents(link):
            homes[name].add(link.output)
    return {name: frozenset(homes[name]) for name in meanings}
