extends: ggml

cmake:
  targets: [llama, llama-server, llama-cli, llama-bench, llama-perplexity, llama-quantize]
  options:
    LLAMA_BUILD_COMMON: ON
    LLAMA_BUILD_TOOLS: ON
    LLAMA_BUILD_SERVER: ON
    LLAMA_BUILD_APP: OFF
    LLAMA_BUILD_EXAMPLES: OFF
    LLAMA_BUILD_TESTS: OFF
    LLAMA_BUILD_UI: OFF  # runs npm
    LLAMA_USE_PREBUILT_UI: OFF  # downloads at build time
    LLAMA_OPENSSL: OFF  # would link the build machine's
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

# The model answers with the prompt's capital letter, which it can find only through the KV cache.
smoke:
  make a model:
    run: ["{python}", "{bundle}/share/smoke/make_model.py", tiny.gguf]
  llama-server generates:
    run: ["{python}", "{bundle}/share/smoke/ask_server.py", recall the letter Q from the cache,
          "{bundle}/bin/llama-server", -m, tiny.gguf]
    expect: "^answer: qqqq$"
  llama-quantize converts:
    run: ["{bundle}/bin/llama-quantize", tiny.gguf, tiny-q8.gguf, q8_0]
  llama-cli generates:
    run: ["{bundle}/bin/llama-cli", -m, tiny-q8.gguf, -p, recall the letter M from the cache,
          -n, 4, --temp, 0, --single-turn]
    expect: mmmm
  llama-perplexity scores:
    run: ["{bundle}/bin/llama-perplexity", -m, tiny.gguf, -f, "{bundle}/licenses/LICENSE", -c, 128, -b, 128]
    expect: "Final estimate: PPL = [0-9]"
  llama-bench times:
    run: ["{bundle}/bin/llama-bench", -m, tiny.gguf, -p, 16, -n, 4, -r, 1]
    expect: tg4

targets:
  linux-*:
    contract:
      lib/libllama.so:
        [llama_backend_init, llama_model_load_from_file, llama_init_from_model, llama_tokenize,
         llama_decode, llama_sampler_sample]
      lib/libmtmd.so: [mtmd_init_from_file]
      bin/llama-server: []
      bin/llama-cli: []
      bin/llama-bench: []
      bin/llama-perplexity: []
      bin/llama-quantize: []
