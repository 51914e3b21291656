"""Usage: convert_model.py TREE FOLDER. Writes SmolLM2 as head-64.gguf and head-128.gguf; see models.py."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download

tree, folder = map(Path, sys.argv[1:])
sys.path.insert(0, str(tree / "gguf-py"))
import gguf  # noqa: E402 (the pinned tree's own copy)

HEAD = 64


def widened(name: str, weights: np.ndarray) -> np.ndarray:
    if name.endswith(("attn_k.weight", "attn_v.weight")):
        heads = weights.reshape(-1, HEAD, weights.shape[1])
        return np.concatenate([heads, np.roll(heads, 1, axis=0)], axis=1).reshape(-1, weights.shape[1])
    if name.endswith("attn_q.weight"):  # Scores are now divided by a root that is sqrt(2) larger.
        heads = weights.reshape(-1, HEAD, weights.shape[1]) * 2**0.5
        return np.pad(heads, ((0, 0), (0, HEAD), (0, 0))).reshape(-1, weights.shape[1])
    if name.endswith("attn_output.weight"):
        heads = weights.reshape(len(weights), -1, HEAD)
        return np.pad(heads, ((0, 0), (0, 0), (0, HEAD))).reshape(len(weights), -1)
    return weights


source = snapshot_download(
    "HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.safetensors", "*.txt"]
)
narrow = folder / "narrow.partial"
subprocess.run(
    [sys.executable, tree / "convert_hf_to_gguf.py", source, "--outtype=f16", f"--outfile={narrow}"],
    check=True,
)

reader, writer = gguf.GGUFReader(narrow), gguf.GGUFWriter(folder / "wide.partial", "llama")
writer.add_key_length(2 * HEAD)
writer.add_value_length(2 * HEAD)
# With the base squared, the first half of a head turns as the whole of it did.
writer.add_rope_dimension_count(2 * HEAD)
writer.add_rope_freq_base(reader.fields["llama.rope.freq_base"].contents() ** 2)
for key, field in reader.fields.items():
    if not key.startswith("GGUF.") and key not in writer.kv_data[0]:
        writer.add_key_value(key, field.contents(), *field.types[:2])
for tensor in reader.tensors:
    writer.add_tensor(tensor.name, widened(tensor.name, tensor.data))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
(folder / "wide.partial").rename(folder / "head-128.gguf")
narrow.rename(folder / "head-64.gguf")
