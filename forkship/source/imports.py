"""Streams an archive's files into git, so that its names never reach the file system."""

import os
import shutil
import subprocess
from pathlib import Path

from forkship.archives import Member, read_archive, top_folder
from forkship.errors import BuildError, InputError
from forkship.git import FILE, LINK, PROGRAM, Entry, Git


def import_archive(git: Git, archive: Path, subject: str) -> str:
    """Returns the tree, without the one folder that wraps most archives."""
    marked: dict[str, Entry] = {}  # with fast-import's mark in place of the blob id
    marks = git.folder / "marks"
    with git.start(
        "fast-import", "--quiet", "--depth=0", f"--export-marks={marks}", stdin=subprocess.PIPE
    ) as importer:
        stream = importer.stdin
        assert stream

        def add(member: Member) -> None:
            # Repository data and the folder that macOS adds to a zip are not source.
            if member.kind == "folder" or not {".git", "__MACOSX"}.isdisjoint(member.name.split("/")):
                return
            if member.kind == "hard link":
                if member.target in marked:
                    marked[member.name] = marked[member.target]
                return
            mode = LINK if member.kind == "link" else PROGRAM if member.mode & 0o100 else FILE
            marked[member.name] = entry = Entry(mode, f":{len(marked) + 1}")
            target = os.fsencode(member.target)
            stream.write(
                f"blob\nmark {entry.blob}\ndata {len(target) if mode == LINK else member.size}\n".encode()
            )
            if mode == LINK:
                stream.write(target)
            else:
                with member.open() as content:
                    shutil.copyfileobj(content, stream, 1 << 20)

        read_archive(archive, subject, add)
        stream.close()
        if importer.wait() != 0:
            raise BuildError(subject, f"git could not store the archive in {git.folder}")
    if not marked:
        raise InputError(subject, "the archive holds no files")
    blobs = dict(line.split() for line in marks.read_text().splitlines())
    marks.unlink()
    wrapper = top_folder(marked)
    return git.write_tree(
        {name[len(wrapper) :]: Entry(mode, blobs[mark]) for name, (mode, mark) in marked.items()}
    )
