"""Puts finished bundles into artifacts/<version>/, takes them out, and keeps SHA256SUMS true."""

import filecmp
import shutil
import threading
from pathlib import Path

from forkship.files import remove_partials, replacing, write_if_changed

CHECKSUMS = "SHA256SUMS"
_EVIDENCE_SUFFIX = ".evidence.json"
_one_target_at_a_time = threading.Lock()


def evidence_path(bundle: Path) -> Path:
    return bundle.with_name(bundle.name + _EVIDENCE_SUFFIX)


def deliver(candidate: Path, checksum: str, bundle: Path) -> None:
    with _one_target_at_a_time:
        remove_partials(bundle.parent)
        if not (bundle.exists() and filecmp.cmp(candidate, bundle, shallow=False)):
            with replacing(bundle) as partial:
                shutil.copyfile(candidate, partial)
                # If the run dies from here on, what describes the old bundle must not describe the new.
                evidence_path(bundle).unlink(missing_ok=True)
                _set_checksum(bundle, None)
        write_if_changed(evidence_path(bundle), evidence_path(candidate).read_bytes())
        _set_checksum(bundle, checksum)


def withdraw(bundle: Path) -> None:
    remove_partials(bundle.parent)
    _set_checksum(bundle, None)
    evidence_path(bundle).unlink(missing_ok=True)
    bundle.unlink(missing_ok=True)
    if bundle.parent.is_dir() and not any(bundle.parent.iterdir()):
        bundle.parent.rmdir()


def listed_checksums(folder: Path) -> dict[str, str]:
    file = folder / CHECKSUMS
    lines = file.read_text("utf-8", "replace").splitlines() if file.exists() else []
    return {name: hashed for hashed, _, name in (line.partition("  ") for line in lines)}


def _set_checksum(bundle: Path, checksum: str | None) -> None:
    """Other lines stay as they are: hashing those files again would bless any damage to them."""
    file = bundle.parent / CHECKSUMS
    checksums = listed_checksums(bundle.parent) | {bundle.name: checksum or ""}
    kept = (name for name, hashed in sorted(checksums.items()) if hashed and (bundle.parent / name).is_file())
    if text := "".join(f"{checksums[name]}  {name}\n" for name in kept):
        write_if_changed(file, text.encode())
    else:
        file.unlink(missing_ok=True)
