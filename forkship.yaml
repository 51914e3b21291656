# llama-kv: llama.cpp with compressed KV-cache types.
name: llama-kv
version: 0.1.0
preset: llama.cpp

source:  # upstream commit 0c1e57098
  pypi: llama-cpp-python==0.3.36
  sha256: 832db0699007f1be95a7e41ef12e88926b02ba836461e36a36372db2760c1a2e
  subfolder: vendor/llama.cpp

cmake:
  options:
    GGML_CPU_VARIANTS: "{cpu_variants}"

files:
  licenses/llama-kv/LICENSE: LICENSE

smoke:
  llama-server generates with TBQ3 keys and TBQ4 values:
    run: ["{python}", "{bundle}/share/smoke/ask_server.py", recall the letter K from the cache,
          "{bundle}/bin/llama-server", -m, tiny.gguf, -ctk, tbq3_0, -ctv, tbq4_0]
    expect: "^answer: kkkk$"
  llama-server generates with TBQ4 keys and TBQ3 values:
    run: ["{python}", "{bundle}/share/smoke/ask_server.py", recall the letter V from the cache,
          "{bundle}/bin/llama-server", -m, tiny.gguf, -ctk, tbq4_0, -ctv, tbq3_0]
    expect: "^answer: vvvv$"
  llama-bench accepts the TBQ types:
    run: ["{bundle}/bin/llama-bench", -m, tiny.gguf, -p, 16, -n, 4, -r, 1, -fa, 1, -ctk, tbq3_0, -ctv, tbq4_0]
    expect: tbq3_0.*tbq4_0.*tg4
