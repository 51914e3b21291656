"""`forkship diff`."""

import sys
from argparse import Namespace

from forkship.contents import open_contents
from forkship.diff.changes import compare
from forkship.diff.render import as_markdown, as_text
from forkship.files import to_json


def run(arguments: Namespace) -> int:
    with open_contents(arguments.old) as old, open_contents(arguments.new) as new:
        comparison = compare(old, new)
    if arguments.json:
        sys.stdout.buffer.write(to_json(comparison))
    else:
        print(as_markdown(comparison) if arguments.markdown else as_text(comparison))
    return 1 if comparison.regressed else 0
