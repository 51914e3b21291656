"""`forkship`: what acts on files or on the project. What builds is `scons`."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from forkship import __version__
from forkship.errors import BuildError, ForkshipError, exit_status

_INTERRUPTED = 130


def main() -> int:
    arguments = _parser().parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # Imported on demand, so that each command pays only for what it uses.
        status: int = import_module(f"forkship.commands.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BuildError.status
    except (ForkshipError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return exit_status(error)
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "forkship", description="Inspect and check bundles. To build, run `scons`."
    )
    parser.add_argument("--version", action="version", version=f"forkship {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose)

    doctor = command("doctor", "say which targets this host can build, and what is missing")
    doctor.add_argument("--target", help="exit with 1 unless this target can be built")
    doctor.add_argument("--toolchain", help="as toolchain= for scons")

    inspect = command("inspect", "show facts about the binaries in a file, folder or archive")
    inspect.add_argument("path", type=Path)
    inspect.add_argument("--json", action="store_true", help="every fact, as JSON")

    verify = command("verify", "the release gate: check a file, folder or archive")
    verify.add_argument("path", type=Path)
    verify.add_argument("--target", help="use this recipe's rules, not those in the bundle's manifest")
    verify.add_argument(
        "--no-contract", action="store_true", help="platform rules only, for files made elsewhere"
    )
    verify.add_argument("--json", action="store_true", help="the report as JSON")

    smoke = command("smoke", "run a bundle's smoke commands here, and write the evidence beside it")
    smoke.add_argument("bundle", type=Path)

    diff = command("diff", "show what a release lost, gained or raised; exit with 1 on a regression")
    diff.add_argument("old", type=Path)
    diff.add_argument("new", type=Path)
    formats = diff.add_mutually_exclusive_group()
    formats.add_argument("--markdown", action="store_true", help="for a pull request")
    formats.add_argument("--json", action="store_true", help="every change, as JSON")
    return parser
