"""Keeps build/tree equal to the derived tree, rewriting only the files that differ."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Collection

import msgspec

from forkship.errors import BuildError
from forkship.files import fingerprint, remove, to_json, write_if_changed
from forkship.git import Entry, Git
from forkship.plan.documents import shown
from forkship.plan.model import Plan


class State(msgspec.Struct, frozen=True):
    tree: str
    # Changes when files that a build left in the tree are removed, so that CMake makes them again.
    generation: str


class Checkout:
    def __init__(self, plan: Plan, store: Git) -> None:
        self._plan = plan
        self._store = store
        self.state_file = plan.state / "checkout.json"
        self.writing = threading.RLock()  # held by a build while it may write into the tree
        self._unfinished = plan.state / "checkout.unfinished"
        self._by_products_file = plan.state / "by-products.json"

    def state(self) -> State:
        return msgspec.json.decode(self.state_file.read_bytes(), type=State)

    def entries(self) -> dict[str, Entry]:
        return self._store.entries(self.state().tree)

    def is_disturbed(self) -> bool:
        return (
            self._unfinished.exists() or not self._plan.tree.is_dir() or self._strays() != self._by_products()
        )

    def write(self, tree: str, note: Callable[[str], None]) -> None:
        old = self.state() if self.state_file.exists() else State("", "")
        if tree == old.tree and not self.is_disturbed():
            return
        self._plan.tree.mkdir(exist_ok=True)
        self.set_edits_aside(note)
        self._unfinished.touch()
        if self._by_products():
            old = State(old.tree, str(time.time_ns()))
            write_if_changed(self.state_file, to_json(old))
        for path in self._strays():
            remove(self._plan.tree / path)
        self._git().run("read-tree", "--reset", "-u", tree)
        write_if_changed(self._by_products_file, to_json({}))
        write_if_changed(self.state_file, to_json(State(tree, old.generation)))
        self._unfinished.unlink()

    def set_edits_aside(self, note: Callable[[str], None]) -> None:
        if not (self.state_file.exists() and self._plan.tree.is_dir()) or self._unfinished.exists():
            return  # Any differences are those of a run that was killed.
        folder = self._plan.build / "edits" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        for path in self._unexplained():
            file = self._plan.tree / path
            if os.path.lexists(file):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, folder / path)
                note(
                    f"{shown(file)} was changed by hand and is not built; your copy is {shown(folder / path)}"
                )
        if folder.exists():
            note("to change the source, run `forkship patch edit` and work in work/")

    def accept_by_products(self, declared: Collection[str]) -> None:
        """Some projects write into their source folder. Remembers that, to tell it from an edit.

        They may add any file, but change only those that their own commands name.
        """
        with self.writing:
            self.settle()
            if not (changed := self._unexplained()):
                return
            if edited := sorted((self.entries().keys() & changed).difference(declared)):
                problem = "sources changed during the build, so the outputs may not match the tree hash"
                remedy = "build again; if the build itself changes them, make that change a patch"
                raise BuildError(shown(self._plan.tree), problem, found=", ".join(edited), remedy=remedy)
            write_if_changed(self._by_products_file, to_json(self._strays()))

    def settle(self) -> None:
        """Until its index is written again, git rereads every file that is from the same second."""
        with self.writing:
            if self.state_file.exists():
                self._git().run("update-index", "-q", "--refresh")

    def has_by_products(self) -> bool:
        return bool(self._by_products())

    def _git(self) -> Git:
        return self._store.with_index("checkout", self._plan.tree)

    def _strays(self) -> dict[str, str]:
        """Paths that were added, changed or deleted since git wrote the tree."""
        paths = self._git().records("ls-files", "--modified", "--others")
        return {path: fingerprint(self._plan.tree / path) for path in sorted(paths)}

    def _unexplained(self) -> list[str]:
        by_products = self._by_products()
        return [path for path, mark in self._strays().items() if mark != by_products.get(path)]

    def _by_products(self) -> dict[str, str]:
        exists = self._by_products_file.exists()
        return msgspec.json.decode(self._by_products_file.read_bytes(), type=dict[str, str]) if exists else {}
