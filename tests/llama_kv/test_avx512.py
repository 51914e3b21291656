"""The bundle's own AVX-512 plug-in, on any host."""

import re
import shutil

import pytest

from kernels.reference.codecs import CODECS
from tests.commands import write
from tests.llama_kv.bochs import add_system_libraries, boot
from tests.llama_kv.test_standalone import assert_all_ran

pytestmark = pytest.mark.bundle

PERPLEXITY = (
    "/bundle/bin/llama-perplexity -m /tiny.gguf -f /text -c 64 -b 64 -t 1 --no-warmup --fit off "
    "--override-kv tokenizer.ggml.add_bos_token=bool:false -ctk {} -ctv {}"
)


def test_a_skylake_chooses_it_and_every_kernel_is_right(bundle, model, tmp_path):
    root = tmp_path / "root"
    shutil.copytree(bundle, root / "bundle", symlinks=True)
    add_system_libraries(root, root / "bundle/bin/llama-perplexity")
    shutil.copy(model, root)
    write(root / "text", "".join(f"{letter}{letter.lower() * 63}" for letter in "AB"))
    commands = ["/bundle/bin/llama-kv-smoke", *(PERPLEXITY.format(cache, cache) for cache in CODECS)]
    output = boot("corei7_skylake_x", root, "\n".join(commands))
    assert "loaded CPU backend from /bundle/lib/libggml-cpu-skylakex.so" in output
    assert_all_ran(output)
    recalls = [float(figure) < 1.5 for figure in re.findall(r"Final estimate: PPL = (\S+)", output)]
    assert recalls == [True] * len(CODECS), output
