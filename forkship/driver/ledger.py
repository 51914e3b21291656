"""Decides whether a step must run, from a record that it writes when it finishes.

SCons saves its own signatures only at exit, so after `kill -9` they can vouch for files that a
later, different build has overwritten. A record here is removed before its step touches anything.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec

from forkship.files import digest, fingerprint, remove, to_json, walk, write_if_changed
from forkship.plan.catalog import PACKAGE
from forkship.task import Task


@dataclass(frozen=True)
class Outcome:
    outputs: Sequence[Path] = ()
    value: str = ""


class Record(msgspec.Struct, frozen=True):
    inputs: dict[str, str]
    outputs: dict[str, str]
    value: str


@dataclass(frozen=True, eq=False)
class Step:
    stage: str
    target: str | None  # None for a step that all targets share
    folder: Path
    needs: tuple["Step", ...]
    action: Callable[[Task], Outcome]
    describe: Callable[[], Sequence[str]]
    inputs: Mapping[str, object] = field(default_factory=dict)
    # For inputs that only the disk can tell of: says what has changed, or nothing.
    watch: Callable[[Record], str] = lambda _: ""
    after: tuple["Step", ...] = ()  # must end first, but their results are not inputs
    is_spared: Callable[[], bool] = lambda: False  # whether nothing in this run needs its result

    @property
    def name(self) -> str:
        return f"{self.target} {self.stage}" if self.target else self.stage

    @property
    def earlier(self) -> tuple["Step", ...]:
        return self.needs + self.after

    @property
    def log(self) -> Path:
        return self.folder / "logs" / f"{self.stage}.log"

    @property
    def record_file(self) -> Path:
        return self.folder / "records" / f"{self.stage}.json"

    def record(self) -> Record:
        return msgspec.json.decode(self.record_file.read_bytes(), type=Record)

    def reason_to_run(self) -> str:
        """Empty if the step is up to date, or not needed."""
        if self.is_spared():
            return ""
        try:
            record = self.record()
        except (FileNotFoundError, msgspec.DecodeError):
            return "not done yet"
        if changed := [name for name, value in self._inputs().items() if record.inputs.get(name) != value]:
            return f"{changed[0]} changed"
        if changed := [path for path, mark in record.outputs.items() if fingerprint(Path(path)) != mark]:
            return f"{Path(changed[0]).name} changed"
        return self.watch(record)

    def run(self, task: Task) -> None:
        remove(self.record_file)
        remove(self.log)
        inputs = self._inputs()
        outcome = self.action(task)
        outputs = {str(path): fingerprint(path) for path in outcome.outputs}
        write_if_changed(self.record_file, to_json(Record(inputs, outputs, outcome.value)))

    def _inputs(self) -> dict[str, str]:
        inputs = {"Forkship's code": code_digest(), "the checkout's folder": str(self.folder)}
        inputs |= {name: digest(value) for name, value in self.inputs.items()}
        for step in self.needs:
            record = step.record()
            inputs[f"the result of {step.stage}"] = digest([record.value, record.outputs])
        return inputs


@cache
def code_digest() -> str:
    files = (name for name in walk(PACKAGE) if name.endswith((".py", ".cmake")))
    return digest({name: fingerprint(PACKAGE / name) for name in files})
