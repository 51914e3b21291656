"""Keeps count of how each target's steps ended, and says so at the end of a run."""

from collections.abc import Mapping

from forkship.driver.ledger import Step
from forkship.errors import ForkshipError, exit_status


class Outcomes:
    def __init__(self, last_steps: Mapping[str, list[Step]], skipped: Mapping[str, str]) -> None:
        self._last_steps = last_steps  # by target
        self._skipped = skipped
        self._failures: dict[Step, str] = {}  # with the steps that each one stopped
        self._worked: set[Step] = set()
        self.status = 0

    def is_stopped(self, step: Step) -> bool:
        if causes := [self._failures[other] for other in step.earlier if other in self._failures]:
            self._failures[step] = causes[0]
        return bool(causes)

    def note_failure(self, step: Step, error: ForkshipError | OSError) -> None:
        self._failures[step] = f"at {step.name}: {str(error).splitlines()[0]}"
        self.status = max(self.status, exit_status(error))

    def note_success(self, step: Step, *, ran: bool) -> None:
        if ran or any(other in self._worked for other in step.earlier if other.target):
            self._worked.add(step)

    def took_work(self, target: str) -> bool:
        return not self._worked.isdisjoint(self._last_steps[target])

    def table(self, results: Mapping[str, str]) -> str:
        rows = {name: ("skipped", reason) for name, reason in self._skipped.items()}
        for name, steps in self._last_steps.items():
            if failures := [self._failures[step] for step in steps if step in self._failures]:
                rows[name] = ("failed", failures[0])
            else:
                rows[name] = ("built" if self.took_work(name) else "up to date", results[name])
        width = max(map(len, rows))
        return "\n".join(
            f"{name:{width}}  {state:10}  {detail}" for name, (state, detail) in sorted(rows.items())
        )
