"""Writes a one-layer llama model that repeats, in lower case, the capital letter in its prompt.

Attention finds the capital by its key and carries its identity in its value, so the answer is
right only if both halves of the KV cache are stored and read correctly. Standard library only,
because this runs wherever the bundle does.
"""

import random
import struct
import sys
from pathlib import Path
from string import ascii_uppercase

WIDTH = 128  # of the model and of its one head
ROTATED = 32  # head dimensions in which RoPE turns enough to matter; queries avoid them
CODE = 96  # embedding dimensions that identify the token
IS_CAPITAL, ALWAYS_ONE = CODE, CODE + 1
SPECIAL_TOKENS = ["<unk>", "<s>", "</s>"]
TOKENS = SPECIAL_TOKENS + [f"<0x{byte:02X}>" for byte in range(256)]
ALIGNMENT = 32
INT32, UINT32, FLOAT32, BOOL, STRING, ARRAY = 5, 4, 6, 7, 8, 9

Matrix = list[list[float]]


def token(letter: str) -> int:
    return len(SPECIAL_TOKENS) + ord(letter)


def zeros(rows: int) -> Matrix:
    return [[0.0] * WIDTH for _ in range(rows)]


def weights() -> dict[str, Matrix]:
    generator = random.Random(1)

    def signs(count: int) -> list[float]:
        return [1.0 if generator.random() < 0.5 else -1.0 for _ in range(count)]

    embedding = [signs(CODE) + [-1.0] + [1.0] * (WIDTH - CODE - 1) for _ in TOKENS]
    output = zeros(len(TOKENS))
    for letter in ascii_uppercase:
        embedding[token(letter)][IS_CAPITAL] = 1.0
        output[token(letter.lower())][:CODE] = [0.1 * sign for sign in embedding[token(letter)][:CODE]]

    query, key, value, attended = (zeros(WIDTH) for _ in range(4))
    for row, direction in zip(range(ROTATED, WIDTH), signs(WIDTH - ROTATED), strict=True):
        query[row][ALWAYS_ONE] = key[row][IS_CAPITAL] = direction
    for row in range(WIDTH):
        key[row][:CODE] = [0.05 * sign for sign in signs(CODE)]  # noise, so that keys differ
    for row in range(CODE):
        value[row][row] = 1.0
        attended[row][row] = 8.0

    norm = [[1.0] * WIDTH]
    layer = {"attn_norm": norm, "attn_q": query, "attn_k": key, "attn_v": value, "attn_output": attended}
    layer |= {"ffn_norm": norm, "ffn_gate": zeros(WIDTH), "ffn_up": zeros(WIDTH), "ffn_down": zeros(WIDTH)}
    model = {"token_embd": embedding, "output_norm": norm, "output": output}
    return model | {f"blk.0.{name}": matrix for name, matrix in layer.items()}


METADATA: dict[str, object] = {
    "general.architecture": "llama",
    "llama.block_count": 1,
    "llama.context_length": 512,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": WIDTH,
    "llama.attention.head_count": 1,
    "llama.attention.head_count_kv": 1,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
    "llama.rope.dimension_count": WIDTH,
    "llama.rope.freq_base": 1e30,  # leaves all but the first dimensions still
    "tokenizer.ggml.model": "llama",
    "tokenizer.ggml.tokens": TOKENS,
    "tokenizer.ggml.token_type": [2, 3, 3] + [6] * 256,  # unknown, control, byte
    "tokenizer.ggml.add_space_prefix": False,
    "tokenizer.chat_template": "{% for message in messages %}{{ message.content }}{% endfor %}",
}


def encode(value: object, integer: int = UINT32) -> tuple[int, bytes]:
    """A GGUF value's type and bytes."""
    if isinstance(value, str):
        return STRING, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        items = [encode(item, INT32) for item in value]
        return ARRAY, struct.pack("<IQ", items[0][0], len(items)) + b"".join(data for _, data in items)
    if isinstance(value, bool):
        return BOOL, struct.pack("<?", value)
    return (
        (FLOAT32, struct.pack("<f", value))
        if isinstance(value, float)
        else (integer, struct.pack("<I", value))
    )


def gguf(tensors: dict[str, Matrix]) -> bytes:
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(METADATA))
    for name, value in METADATA.items():
        kind, encoded = encode(value)
        head += encode(name)[1] + struct.pack("<I", kind) + encoded
    data = b""
    for name, matrix in tensors.items():
        shape = [WIDTH, len(matrix)] if len(matrix) > 1 else [WIDTH]
        head += encode(f"{name}.weight")[1] + struct.pack(
            f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(data)
        )
        data += b"".join(struct.pack(f"<{WIDTH}f", *row) for row in matrix)
    return head + bytes(-len(head) % ALIGNMENT) + data


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(gguf(weights()))
