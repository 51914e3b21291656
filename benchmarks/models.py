"""llama-kv on a real model: perplexity and speed for each cache type.

SmolLM2 has heads of 64 values, and three of our types need 128. So it is also converted with each KV
head widened by its neighbour's weights, which the queries and the output ignore. That model computes
the same function, and its 128-value caches are filled with real keys and values.
"""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

from benchmarks.measure import ROOT, Figures, unpacked_bundle
from forkship.plan.model import cache_folder

TEXTS = ("CONTRIBUTING.md", "SECURITY.md", "docs/function-calling.md", "docs/speculative.md", "docs/build.md")
_CONVERTER_NEEDS = ("torch==2.13.0", "transformers", "sentencepiece", "pyyaml", "requests")

ANY_HEAD = ["f16/f16", "q8_0/q8_0", "q4_0/q4_0", "tbq4_0/tbq4_0", "tbq3_0/tbq3_0"]
WIDE_HEAD = [*ANY_HEAD, "q4_polar/q4_polar", "tbq3_tcq/tbq3_tcq", "qjl1_256/tbq3_0"]
MIXED = ["q8_0/tbq4_0", "q8_0/tbq3_0", "q8_0/q4_polar", "q8_0/tbq3_tcq", "q8_0/qjl1_256"]


def perplexity(scratch: Path) -> Figures:
    """Of SmolLM2-135M for each pair of cache types, on 4,096 tokens of upstream's documentation."""
    bundle, figures = unpacked_bundle(scratch), {}
    text = scratch / "text"
    text.write_bytes(b"".join((ROOT / "build/tree" / name).read_bytes() for name in TEXTS))
    for head, pairs in ((64, ANY_HEAD + MIXED[:2]), (128, WIDE_HEAD + MIXED)):
        for pair in pairs:
            options = ["-f", text, "-c", "512", "-b", "512", "--chunks", "8"]
            output = _run(bundle / "bin/llama-perplexity", head, pair, options)
            figures[f"head {head} {pair}"] = round(
                float(re.findall(r"Final estimate: PPL = (\S+)", output.stderr)[0]), 2
            )
    return figures


def generation(scratch: Path) -> Figures:
    """llama-bench tokens a second at depth 4,096, reading and generating, with heads of 128."""
    bundle, figures = unpacked_bundle(scratch), {}
    for pair in WIDE_HEAD + MIXED[:1]:
        options = ["-d", "4096", "-p", "256", "-n", "32", "-r", "3", "-o", "json"]
        for result in json.loads(_run(bundle / "bin/llama-bench", 128, pair, options).stdout):
            figures[f"{pair} {'prompt' if result['n_prompt'] else 'generation'}"] = round(result["avg_ts"], 1)
    return figures


def _run(program: Path, head: int, pair: str, options: list[str | Path]) -> subprocess.CompletedProcess[str]:
    keys, values = pair.split("/")
    command = [program, "-m", model_file(head), "-ctk", keys, "-ctv", values, "-fa", "1", "-t", "2", *options]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def model_file(head: int) -> Path:
    folder = cache_folder() / "benchmarks/smollm2"
    model = folder / f"head-{head}.gguf"
    if not model.exists():
        venv.create(folder / "venv", with_pip=True)
        python = folder / "venv/bin/python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", *_CONVERTER_NEEDS], check=True)
        script = Path(__file__).with_name("convert_model.py")
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # build/tree must stay as it is
        subprocess.run([python, script, ROOT / "build/tree", folder], stdout=sys.stderr, env=env, check=True)
    return model
