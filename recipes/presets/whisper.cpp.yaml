extends: ggml
recognised_by: [include/whisper.h, ggml/include/ggml.h]

cmake:
  targets: [whisper, whisper-cli, whisper-server, whisper-bench, whisper-quantize]
  cold: [examples/server/*, examples/cli/*]  # arguments, JSON and HTTP
  options:
    WHISPER_BUILD_EXAMPLES: ON  # which the programs are
    WHISPER_BUILD_TESTS: OFF
    WHISPER_CURL: OFF  # would link the build machine's
    WHISPER_SDL2: OFF

files:
  share/smoke/make_model.py: whisper.cpp/make_model.py

# The model names the pitch of a tone, which it can hear only through the encoder and cross-attention.
smoke:
  make a model and two tones:
    run: ["{python}", "{bundle}/share/smoke/make_model.py", tiny.bin, low.wav, high.wav]
  whisper-cli transcribes:
    run: ["{bundle}/program(whisper-cli)", -m, tiny.bin, --no-timestamps, --no-prints, -f, low.wav]
    expect: "^ a low tone$"
  whisper-quantize converts:
    run: ["{bundle}/program(whisper-quantize)", tiny.bin, tiny-q8.bin, q8_0]
  whisper-cli transcribes with the converted model:
    run: ["{bundle}/program(whisper-cli)", -m, tiny-q8.bin, --no-timestamps, --no-prints, -f, high.wav]
    expect: "^ a high tone$"

contract:
  library(whisper):
    [whisper_init_from_file_with_params, whisper_full_default_params, whisper_full, whisper_full_n_segments,
     whisper_full_get_segment_text, whisper_free]
  program(whisper-cli): []
  program(whisper-server): []
  program(whisper-bench): []
  program(whisper-quantize): []

targets:
  # An app gets the library alone.
  android-*: &library-only
    cmake:
      targets: [whisper]
      options: {WHISPER_BUILD_EXAMPLES: OFF}
    files: null
  ios-*:
    <<: *library-only
    framework:
      name: whisper  # as upstream's, so that `import whisper` keeps working
      headers:
        [whisper.h, ggml.h, ggml-alloc.h, ggml-backend.h, ggml-blas.h, ggml-cpu.h, ggml-metal.h, gguf.h]
