"""Errors that users see: a subject, what is wrong, and what to do about it."""

import difflib
import textwrap
from collections.abc import Iterable


class ForkshipError(Exception):
    """Shown as it stands, never as a traceback."""

    status: int

    def __init__(
        self, subject: object, problem: str, *, expected: str = "", found: str = "", remedy: str = ""
    ) -> None:
        super().__init__(explain(f"{subject}: {problem}", expected=expected, found=found, remedy=remedy))


class BuildError(ForkshipError):
    """A stage or a check failed."""

    status = 1


class InputError(ForkshipError):
    """The command line or one of the user's files is wrong."""

    status = 2


def exit_status(error: ForkshipError | OSError) -> int:
    return error.status if isinstance(error, ForkshipError) else BuildError.status


def explain(headline: str, **details: str) -> str:
    lines = [headline]
    for label, text in details.items():
        if "\n" in text:
            lines += [f"  {label}:", textwrap.indent(text.rstrip("\n"), "    ")]
        elif text:
            lines.append(f"  {label}: {text}")
    return "\n".join(lines)


def suggest(name: str, valid: Iterable[str], otherwise: str = "") -> str:
    """A remedy that names the valid name nearest to a mistyped one."""
    by_lower_case = {candidate.lower(): candidate for candidate in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    return f"did you mean '{by_lower_case[nearest[0]]}'?" if nearest else otherwise


def unknown_name(subject: object, kind: str, name: str, valid: Iterable[str]) -> InputError:
    names = sorted(valid)
    return InputError(
        subject,
        f"unknown {kind} '{name}'",
        expected="one of " + ", ".join(names),
        remedy=suggest(name, names),
    )
