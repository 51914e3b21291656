"""Holds llama-kv's bundle against the plain build: how fast it runs, and whether it does the same."""

import json
import re
import shutil
import statistics
import subprocess
from pathlib import Path

from benchmarks.builds import NATIVE, built
from benchmarks.measure import Figures
from benchmarks.models import model_file
from benchmarks.projects import PROJECTS

_PROMPTS = ("Name three rivers.", "Write a Python function that reverses a list.", "Why is the sky blue?")


class _Sides:
    def __init__(self, scratch: Path) -> None:
        forkship, plain = built(PROJECTS["llama-kv"], scratch)
        plan = forkship.plan
        target = plan.targets[NATIVE[0]]
        shutil.unpack_archive(plan.bundle(target), scratch / "unpacked", filter="tar")
        bundle = next((scratch / "unpacked").iterdir())
        self.programs = {"forkship": bundle / "bin", "plain": plain.root / target.name / "bin"}
        self.libraries = {"forkship": bundle / "lib", "plain": self.programs["plain"]}
        self._env = {"forkship": {}, "plain": plain.environment(target)}

    def run(self, side: str, program: str, *arguments: str) -> str:
        command = [self.programs[side] / program, "-m", model_file(64), "-t", "2", *arguments]
        return subprocess.run(command, env=self._env[side], capture_output=True, text=True, check=True).stdout


def runtime(scratch: Path) -> Figures:
    """llama-bench on SmolLM2-135M: the bundle's speed as a share of the plain build's"""
    sides = _Sides(scratch)
    speeds: dict[str, dict[str, list[float]]] = {"prompt": {}, "generation": {}}
    for _ in range(9):
        for side in sides.programs:
            results = json.loads(
                sides.run(side, "llama-bench", "-p", "256", "-n", "64", "-r", "2", "-o", "json")
            )
            for runs, result in zip(speeds.values(), results, strict=True):
                runs.setdefault(side, []).append(result["avg_ts"])
    figures = {}
    for test, runs in speeds.items():
        medians = {side: statistics.median(values) for side, values in runs.items()}
        figures |= {f"{test}_{side}_tokens_a_second": round(value, 1) for side, value in medians.items()}
        figures[f"{test}_speedup"] = round(medians["forkship"] / medians["plain"], 3)
    return figures


def sameness(scratch: Path) -> Figures:
    """the bundle's exported symbols and greedy answers, against the plain build's"""
    sides = _Sides(scratch)
    symbols = {side: _strong_symbols(folder) for side, folder in sides.libraries.items()}
    answers = [{_answer(sides, side, prompt) for side in sides.programs} for prompt in _PROMPTS]
    return {
        "symbols": len(symbols["plain"]),
        "symbols_lost": len(symbols["plain"] - symbols["forkship"]),
        "symbols_gained": len(symbols["forkship"] - symbols["plain"]),
        "answers": len(answers),
        "answers_that_differ": sum(len(both) > 1 for both in answers),
    }


def _answer(sides: _Sides, side: str, prompt: str) -> str:
    output = sides.run(side, "llama-cli", "-p", prompt, "-n", "128", "--temp", "0", "--single-turn")
    return re.findall(rf"(?s){re.escape(prompt)}(.+\w.+)\[ Prompt:", output)[0]


def _strong_symbols(folder: Path) -> set[tuple[str, str]]:
    """Weak ones are copies of inline functions, which every optimisation level keeps or drops as it likes."""
    symbols = set()
    for library in folder.glob("*.so"):
        listing = subprocess.run(
            ["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True
        )
        symbols |= {(library.name, name) for name in re.findall(r"(?m) [TDBR] (.*)", listing.stdout)}
    return symbols
