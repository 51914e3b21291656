"""A private git repository, used as a content store that gives the same answers on every host."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from forkship import posix
from forkship.errors import BuildError

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

# Outranks every .gitattributes in the source, so that bytes go in and come out unchanged.
_NO_CONVERSIONS = "* -text -eol -ident -filter -working-tree-encoding !diff !merge !conflict-marker-size\n"
_MAX_NAMED = 50
_PLAIN_PATH = re.compile(r"(\w[\w.+-]{0,99}/){0,9}\w[\w.+-]{0,99}")
_LENDERS = "objects/info/alternates"


class Entry(NamedTuple):
    mode: str
    blob: str


@dataclass(frozen=True)
class Git:
    folder: Path
    index: Path | None = None
    work_tree: Path | None = None
    reads_user_config: bool = False

    def create(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.run("init", "--quiet", "--template=", *([] if self.work_tree else ["--bare"]))
        (self.folder / "info").mkdir(exist_ok=True)
        (self.folder / "info/attributes").write_text(_NO_CONVERSIONS)

    def borrow(self, other: Path) -> None:
        """Makes the objects of another repository readable here."""
        # Quoted, so that git reads any folder name as it stands.
        quoted = "".join(f"\\{byte:03o}" for byte in bytes(other / "objects"))
        with (self.folder / _LENDERS).open("a") as lenders:
            lenders.write(f'"{quoted}"\n')

    def stop_borrowing(self) -> None:
        (self.folder / _LENDERS).unlink(missing_ok=True)

    def with_index(self, name: str, work_tree: Path | None = None) -> "Git":
        index = self.folder / f"{name}.index"
        # The checkout's lock is held, so this can only be left from a killed run.
        index.with_suffix(".index.lock").unlink(missing_ok=True)
        return replace(self, index=index, work_tree=work_tree)

    def start(self, *arguments: str, **options: Any) -> AbstractContextManager["subprocess.Popen[bytes]"]:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_DIR": str(self.folder), "LC_ALL": "C", "GIT_LITERAL_PATHSPECS": "1"}
        if not self.reads_user_config:
            env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        if self.index:
            env["GIT_INDEX_FILE"] = str(self.index)
        if self.work_tree:
            env["GIT_WORK_TREE"] = str(self.work_tree)
        command = ["git", "-c", "core.compression=0", "-c", "core.quotePath=false", *arguments]
        return posix.started(command, env=env, cwd=self.work_tree or self.folder, **options)

    def attempt(self, *arguments: str, stdin: bytes = b"") -> tuple[bool, bytes, str]:
        """Returns whether the command succeeded, its output, and its messages."""
        with self.start(
            *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as git:
            output, messages = git.communicate(stdin)
        return git.returncode == 0, output, messages.decode(errors="replace").strip()

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        succeeded, output, messages = self.attempt(*arguments, stdin=stdin)
        if not succeeded:
            raise BuildError(self.folder, f"git {arguments[0]} failed", found=messages)
        return output

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin)).strip()

    def records(self, command: str, *arguments: str) -> list[str]:
        return os.fsdecode(self.run(command, "-z", *arguments)).split("\0")[:-1]

    def find(self, revision: str) -> str:
        """The object's id, or nothing."""
        return (
            self.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", revision)[1].decode().strip()
        )

    def folders(self, tree: str) -> list[str]:
        return self.records("ls-tree", "-r", "-d", "--name-only", tree)

    def entries(self, tree: str, wanted: Collection[str] = ()) -> dict[str, Entry]:
        """Every file; or, which is quicker, at least those of `wanted` that the tree has."""
        paths = wanted if len(wanted) <= _MAX_NAMED and all(map(_PLAIN_PATH.fullmatch, wanted)) else ()
        listing = (record.split("\t", 1) for record in self.records("ls-tree", "-r", tree, "--", *paths))
        return {path: Entry(head[:6], head[-40:]) for head, path in listing}

    def read(self, blob: str) -> bytes:
        return self.run("cat-file", "blob", blob)

    def read_each(self, blobs: Iterable[str]) -> Iterator[bytes]:
        with self.start("cat-file", "--batch", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin and git.stdout
            for blob in blobs:
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                size = int(git.stdout.readline().split()[2])
                yield git.stdout.read(size + 1)[:-1]

    def store_each(self, contents: Iterable[bytes]) -> list[str]:
        commands = (b"blob\nmark :1\ndata %d\n%b\nget-mark :1\n" % (len(data), data) for data in contents)
        return self.text("fast-import", "--quiet", stdin=b"".join(commands)).split()

    def write_tree(self, entries: dict[str, Entry]) -> str:
        git = self.with_index("scratch")
        git.run("read-tree", "--empty")
        listing = "".join(f"{entry.mode} {entry.blob}\t{path}\0" for path, entry in entries.items())
        _, _, messages = git.attempt("update-index", "-z", "--index-info", stdin=os.fsencode(listing))
        # Git drops a path that is unsafe or that clashes with a folder, and still succeeds.
        if dropped := entries.keys() - set(git.records("ls-files")):
            raise BuildError(min(dropped), "cannot be a path in the source tree", found=messages)
        return git.text("write-tree")
