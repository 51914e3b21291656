"""The bundle's own AVX-512 plug-in, on any host."""

import re
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from kernels.reference.codecs import CODECS
from tests.commands import REPOSITORY, run, write
from tests.llama_kv.bochs import add_system_libraries, boot
from tests.llama_kv.conftest import assert_all_ran

pytestmark = pytest.mark.bundle

PERPLEXITY = (
    "/bundle/bin/llama-perplexity -m /tiny.gguf -f /text -c 64 -b 64 -t 1 --no-warmup --fit off "
    "--override-kv tokenizer.ggml.add_bos_token=bool:false -ctk {} -ctv {}"
)


@pytest.fixture
def root(bundle, tmp_path):
    root = tmp_path / "root"
    shutil.copytree(bundle, root / "bundle", symlinks=True)
    add_system_libraries(root, root / "bundle/bin/llama-perplexity")
    return root


def test_a_skylake_chooses_it_and_every_kernel_is_right(root, model):
    shutil.copy(model, root)
    write(root / "text", "".join(f"{letter}{letter.lower() * 63}" for letter in "AB"))
    commands = ["/bundle/bin/llama-kv-smoke", *(PERPLEXITY.format(cache, cache) for cache in CODECS)]
    output = boot("corei7_skylake_x", root, "\n".join(commands))
    assert "loaded CPU backend from /bundle/lib/libggml-cpu-skylakex.so" in output
    assert_all_ran(output)
    recalls = [float(figure) < 1.5 for figure in re.findall(r"Final estimate: PPL = (\S+)", output)]
    assert recalls == [True] * len(CODECS), output


@pytest.mark.long
def test_it_gives_the_results_that_the_reference_accepted(root):
    """NumPy would take hours under Bochs. So test_ops.py runs here, and its calls are repeated there."""
    here = Path(__file__).parent
    tests = [here / "test_ops.py", "-m", "bundle", "-k", "x64", "-p", "tests.llama_kv.recording"]
    run(sys.executable, "-m", "pytest", *tests, cwd=REPOSITORY, env={"GGML_CALLS": str(root / "calls")})
    shutil.copy(here / "replay.py", root)
    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    unused = shutil.ignore_patterns(
        "site-packages", "test", "config-*", "idlelib", "ensurepip", "*.opt-?.pyc"
    )
    shutil.copytree(library, root / library.relative_to("/"), ignore=unused)
    write(root / python.relative_to("/"), python.read_bytes()).chmod(0o755)
    for program in (python, *library.glob("lib-dynload/_ctypes.*")):
        add_system_libraries(root, program)
    script = f"{python} -S /replay.py /bundle/lib/libggml-cpu-skylakex.so /calls"
    output = boot("corei7_skylake_x", root, script)
    assert re.search(r"\b[1-9]\d\d results agree, and 0 do not", output), output
