stage:
  ggml/src/llama-kv:
    - common/kv-blocks.h
    - common/kv-codecs.h
    - common/tbq-codec.c
  ggml/src/ggml-cpu/llama-kv:
    - cpu/kv-cpu.h
    - cpu/tbq-dot.c

tables:
  ggml/src/llama-kv/kv-tables.h:
    arrays:
      kv_tbq_signs: {source: tables/tbq-signs.txt, type: float, length: 32}
      kv_tbq3_codebook: {source: tables/tbq3-codebook.txt, type: float, length: 8}
      kv_tbq4_codebook: {source: tables/tbq4-codebook.txt, type: float, length: 16}

# The hook patches include these, so a new source file needs only a line under `stage`.
lists:
  ggml/src/llama-kv/sources.cmake:
    files: ggml/src/llama-kv/*.c
    line: target_sources(ggml-base PRIVATE "${CMAKE_CURRENT_LIST_DIR}/{path}")
  ggml/src/ggml-cpu/llama-kv/sources.cmake:
    files: ggml/src/ggml-cpu/llama-kv/*.c
    line: target_sources(${GGML_CPU_NAME} PRIVATE "${CMAKE_CURRENT_LIST_DIR}/{path}")

kernels:
  tbq3_0:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        lib/libggml-base.so: [quantize_row_tbq3_0_ref, dequantize_row_tbq3_0, quantize_tbq3_0]
        lib/libggml-cpu-{variant}.so: [quantize_row_tbq3_0, ggml_vec_dot_tbq3_0_f32]
  tbq4_0:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        lib/libggml-base.so: [quantize_row_tbq4_0_ref, dequantize_row_tbq4_0, quantize_tbq4_0]
        lib/libggml-cpu-{variant}.so: [quantize_row_tbq4_0, ggml_vec_dot_tbq4_0_f32]
