"""The whole projects that ship with Forkship."""

from pathlib import Path

from forkship.errors import unknown_name
from forkship.files import walk
from forkship.plan.catalog import BUILT_IN
from forkship.plan.documents import Text, read_document
from forkship.plan.resolve import PROJECT_FILE


def templates() -> dict[str, Path]:
    """The default project under its own name, and each example under its folder's."""
    examples = {file.parent.name: file.parent for file in sorted(BUILT_IN.glob(f"examples/*/{PROJECT_FILE}"))}
    return {str(read_document(BUILT_IN / PROJECT_FILE)[Text("name")]): BUILT_IN, **examples}


def template_files(name: str) -> dict[str, bytes]:
    folders = templates()
    if name not in folders:
        raise unknown_name("--template", "template", name, folders)
    top = folders[name]
    paths = [path for path in (PROJECT_FILE, "LICENSE") if (top / path).exists()]
    paths += [
        f"{part}/{path}"
        for part in ("patches", "kernels", "unity")
        if (top / part).is_dir()
        for path in walk(top / part)
    ]
    return {path: (top / path).read_bytes() for path in paths if "__pycache__" not in path}
