"""python -m benchmarks NAME [--project PROJECT] [--json]"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks import builds, gate, kernels, models, outputs
from benchmarks.projects import PROJECTS

BUILDS = {
    "cold": builds.cold,
    "matrix": builds.matrix,
    "warm": builds.warm,
    "edit": builds.edit,
    "no-op": builds.no_op,
    "compilers": builds.compilers,
}
BENCHMARKS = {
    "runtime": outputs.runtime,
    "sameness": outputs.sameness,
    "platform-checks": gate.platform_checks,
    "platform-checks-foreign": gate.platform_checks_foreign,
    "metallib": gate.metallib,
    "first-verify": gate.first_verify,
    "large-bundle": gate.large_bundle,
    "decode-step": kernels.decode_step,
    "prompt-batch": kernels.prompt_batch,
    "encoding": kernels.encoding,
    "perplexity": models.perplexity,
    "generation": models.generation,
}

parser = argparse.ArgumentParser(
    "python -m benchmarks",
    epilog="\n".join(f"{name:26}{benchmark.__doc__}" for name, benchmark in (BUILDS | BENCHMARKS).items()),
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("name", choices=[*BUILDS, *BENCHMARKS], metavar="NAME")
parser.add_argument("--project", choices=PROJECTS, default="llama-kv", help=f"for {', '.join(BUILDS)}")
parser.add_argument("--json", action="store_true")
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    if arguments.name in BUILDS:
        figures = BUILDS[arguments.name](Path(scratch), PROJECTS[arguments.project])
    else:
        figures = BENCHMARKS[arguments.name](Path(scratch))
print(
    json.dumps(figures)
    if arguments.json
    else "\n".join(f"{name:52}{value}" for name, value in figures.items())
)
