extends: ggml
recognised_by: [include/llama.h, ggml/include/ggml.h]
include: [llama.cpp/android.yaml, llama.cpp/apple.yaml, llama.cpp/cuda.yaml, llama.cpp/opencl.yaml]

cmake:
  targets: [llama, llama-server, llama-cli, llama-bench, llama-perplexity, llama-quantize]
  # Arguments, templates, JSON, HTTP, and code that only describes a graph. No tensor passes through them.
  cold: [common/*, tools/server/*, tools/cli/*, tools/llama-bench/*, tools/mtmd/models/*, vendor/cpp-httplib/*]
  options:
    LLAMA_BUILD_COMMON: ON
    LLAMA_BUILD_TOOLS: ON
    LLAMA_BUILD_SERVER: ON
    LLAMA_BUILD_APP: OFF
    LLAMA_BUILD_EXAMPLES: OFF
    LLAMA_BUILD_TESTS: OFF
    LLAMA_BUILD_UI: OFF  # runs npm
    LLAMA_USE_PREBUILT_UI: OFF  # downloads at build time
    LLAMA_OPENSSL: OFF  # unless a target is given one, below
  variables:
    LLAMA_BUILD_COMMIT: "{name}-{version}"
    LLAMA_BUILD_NUMBER: 0

licenses:
  - LICENSE
  - licenses/*
  - vendor/*LICENSE*

files:
  share/smoke/make_model.py: llama.cpp/make_model.py
  share/smoke/ask_server.py: llama.cpp/ask_server.py
  share/smoke/score_text.py: llama.cpp/score_text.py

# The model answers with the prompt's capital letter, which it can find only through the KV cache.
smoke:
  make a model:
    run: ["{python}", "{bundle}/share/smoke/make_model.py", tiny.gguf]
  llama-server generates:
    run: ["{python}", "{bundle}/share/smoke/ask_server.py", recall the letter Q from the cache,
          "{bundle}/program(llama-server)", -m, tiny.gguf]
    expect: "^answer: qqqq$"
  llama-quantize converts:
    run: ["{bundle}/program(llama-quantize)", tiny.gguf, tiny-q8.gguf, q8_0]
  llama-cli generates:
    run: ["{bundle}/program(llama-cli)", -m, tiny-q8.gguf, -p, recall the letter M from the cache,
          -n, 4, --temp, 0, --single-turn]
    expect: mmmm
  llama-perplexity scores:
    run: ["{python}", "{bundle}/share/smoke/score_text.py", "{bundle}/program(llama-perplexity)",
          -m, tiny.gguf, -f, "{bundle}/licenses/LICENSE", -c, 128, -b, 128]
    expect: "Final estimate: PPL = [0-9]"
  llama-bench times:
    run: ["{bundle}/program(llama-bench)", -m, tiny.gguf, -p, 16, -n, 4, -r, 1]
    expect: tg4

contract:
  library(llama):
    [llama_backend_init, llama_model_load_from_file, llama_init_from_model, llama_tokenize,
     llama_decode, llama_sampler_sample]
  library(mtmd): [mtmd_init_from_file]
  program(llama-server): []
  program(llama-cli): []
  program(llama-bench): []
  program(llama-perplexity): []
  program(llama-quantize): []

targets:
  # HTTPS, for `-hf` and llama-server's certificates, from a pinned static library.
  linux-*cpu: &https
    requires: [boringssl/grpc.1.86.1]
    cmake:
      options: {LLAMA_OPENSSL: ON}
      includes: [llama.cpp/require-https.cmake]
  windows-cpu: *https
  macos-*: *https
  macos-cpu:
    cmake:
      includes: [llama.cpp/no-keychain.cmake]
