"""What the platform's own tools say about a file, for comparison with the readers."""

import re
import subprocess

from tests.binaries.makers import require_tool, run_tool


def nm_names(file, *flags):
    lines = run_tool("llvm-nm-19", "--just-symbol-name", *flags, file).split()
    return {line.partition("@")[0] for line in lines}


def macho_names(file, *flags):
    return {name.removeprefix("_") for name in nm_names(file, *flags)}


def readelf_values(file, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run_tool("readelf", "--dynamic", "--wide", file))


def count_instructions(file, mnemonics):
    listing = run_tool("llvm-objdump-19", "--disassemble", "--no-show-raw-insn", "--mattr=+all", file)
    return len(re.findall(rf"^ *[0-9a-f]+: +\t(?:{mnemonics})\b", listing, re.MULTILINE))


def valid_arm64_words(words, features):
    """Those of `words` that LLVM can decode when given `features`."""
    text = "\n".join("[{} {} {} {}]".format(*word.to_bytes(4, "little")) for word in words)
    command = [require_tool("llvm-mc-19"), "--disassemble", "-triple=aarch64", f"-mattr={features}"]
    warnings = subprocess.run(command, input=text, capture_output=True, text=True).stderr
    invalid = {int(line) for line in re.findall(r":(\d+):\d+: warning: invalid", warnings)}
    return {word for line, word in enumerate(words, start=1) if line not in invalid}
