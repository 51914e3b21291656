"""Takes a target's packed bundle and its evidence from the stage cache, so that nothing need be built.

The gate always runs again, though it need not disassemble a binary that it has seen.
"""

import platform
import re
import sys
import threading
from functools import cache
from pathlib import Path

from forkship.bundle.artifacts import evidence_path
from forkship.driver.ledger import Step
from forkship.driver.tree_steps import series_inputs, staging_inputs
from forkship.files import digest, fingerprint, fresh_folder, remove, sha256_file, walk
from forkship.plan.catalog import PACKAGE
from forkship.plan.documents import beside, read_text, where
from forkship.plan.model import Plan, Target
from forkship.plan.schema import Emulator
from forkship.stage_cache import StageCache
from forkship.toolchain.conan import BUILD_PROFILE
from forkship.toolchain.conan_recipes import local_recipes
from forkship.toolchain.environment import compiler_identity

_LIBRARIES = ("capstone", "cmake", "conan", "iced-x86", "ninja")


def can_reuse(plan: Plan, target: Target) -> bool:
    """An unpinned toolchain's programs and libraries can change unseen."""
    return plan.ccache and all(build.toolchain.is_pinned for build in target.builds)


def pack_inputs(plan: Plan, target: Target) -> dict[str, object]:
    """With the contents of a source folder, all that decides a bundle's bytes."""
    staged = [file.sources for file in plan.staged]
    builds, locks = target.builds, [plan.unity_lock(build) for build in target.builds]
    return {
        **series_inputs(plan),
        **staging_inputs(plan),
        "the plan": [plan.name, plan.version, plan.source, plan.release, staged, target],
        "the toolchain": [compiler_identity(build) for build in builds],
        "a Conan package": [local_recipes(plan, build) for build in builds],
        "a CMake include": [
            read_text(beside(file), where(file)) for build in builds for file in build.cmake.includes
        ],
        "the unity groups": [sha256_file(file) for file in locks if file.exists()],
    }


class Reuse:
    def __init__(self, plan: Plan, target: Target, needs: tuple[Step, ...]) -> None:
        """`needs` are the steps whose results are inputs too."""
        self._plan, self._target, self.needs = plan, target, needs
        self._cache = StageCache(plan.cache, plan.root)
        self._fetched = plan.scratch(target) / "fetched"
        self._found: list[Path] | None = None
        self._lock = threading.Lock()
        self.inputs = pack_inputs(plan, target)
        self.is_on = can_reuse(plan, target)

    def has_bundle(self) -> bool:
        """It is copied now, since the builds are skipped on the strength of the answer."""
        with self._lock:
            if self.is_on and self._found is None:
                self._found = self._cache.fetch(self._bundle_key(), fresh_folder(self._fetched))
            return bool(self._found)

    def take_bundle(self, candidate: Path) -> list[Path]:
        """Like `keep_bundle`, returns the bundle's files and those outside that it was made from."""
        remove(candidate.parent)
        self._fetched.rename(candidate.parent)
        return [
            candidate.with_name(file.name) if file.parent == self._fetched else file
            for file in self._found or ()
        ]

    def keep_bundle(self, files: list[Path], built: tuple[Step, ...]) -> list[Path]:
        if not self.is_on:
            return files
        watched = {Path(file) for step in built if step.stage == "compile" for file in step.record().outputs}
        reads = {file for file in watched if not file.is_relative_to(self._plan.build)}
        self._cache.store(self._bundle_key(), files, reads)
        return [*files, *sorted(reads)]

    def take_facts(self, memo: Path) -> None:
        """Those of the target's last bundle. Each is named for the hash of its binary."""
        if self.is_on and not memo.exists() and not self._cache.fetch(self._facts_key(), fresh_folder(memo)):
            remove(memo)

    def keep_facts(self, memo: Path, hashes: set[str]) -> None:
        if self.is_on:
            self._cache.store(self._facts_key(), [file for file in memo.glob("*") if file.stem in hashes])

    def take_evidence(self, candidate: Path, checksum: str, emulator: Emulator | None) -> bool:
        key = self._evidence_key(checksum, emulator)
        return bool(key and self._cache.fetch(key, candidate.parent))

    def keep_evidence(self, candidate: Path, checksum: str, emulator: Emulator | None) -> None:
        if key := self._evidence_key(checksum, emulator):
            self._cache.store(key, [evidence_path(candidate)])

    def _bundle_key(self) -> str:
        return digest([_tools(), [step.record().value for step in self.needs], self.inputs], portable=True)

    def _facts_key(self) -> str:
        return digest([_tools(), self._plan.name, self._target.name])

    def _evidence_key(self, checksum: str, emulator: Emulator | None) -> str:
        """Empty where what runs could depend on more than the processor and the system, as on a GPU."""
        processors = Path("/proc/cpuinfo")
        if not (self.is_on and processors.exists() and set(self._target.rules.policy.backends) <= {"cpu"}):
            return ""
        features = sorted(set(re.findall(r"(?m)^(?:flags|Features)\s*:.*", processors.read_text())))
        host = [platform.release(), platform.libc_ver(), features]
        return digest([_tools(), checksum, host, emulator, emulator and fingerprint(Path(emulator.run[0]))])


@cache
def _tools() -> str:
    from importlib.metadata import version  # slow to import

    code = {name: sha256_file(PACKAGE / name) for name in walk(PACKAGE) if "__pycache__" not in name}
    return digest([code, sha256_file(BUILD_PROFILE), sys.version, *map(version, _LIBRARIES)])
