include: [gpu/kernels.yaml, metal/kernels.yaml, metal/library.yaml, cuda/kernels.yaml, opencl/kernels.yaml]

hooks:
  - 0002-find-backends-beside-libggml.patch
  - 0003-register-cache-codecs.patch
  - 0004-register-cpu-kernels.patch
  - 0005-accept-cache-types.patch
  - 0006-declare-attention-ops.patch
  - 0007-fit-quantized-keys.patch
  - 0008-add-smoke-program.patch
  - 0009-add-upstream-test-cases.patch
  - 0010-skip-hadamard-rotation.patch
  - 0017-flush-perplexity-log.patch
  - type-ids.yaml
  - op-ids.yaml

stage:
  ggml/src/llama-kv:
    - common/kv-platform.h
    - common/kv-blocks.h
    - common/kv-sketch.h
    - common/kv-codecs.h
    - common/kv-codecs.c
    - common/kv-encoders.h
    - common/tbq-codec.h
    - common/tcq-codec.h
    - common/qjl-codec.h
    - common/polar-codec.h
    - common/kv-ops.h
    - common/kv-ops.c
    - common/kv-plain.c
  ggml/src/ggml-cpu/llama-kv:
    - cpu/kv-cpu.h
    - cpu/kv-rows.c
    - cpu/attention.cpp
    - cpu/row.h
    - cpu/softmax.h
    - cpu/cache.h
    - cpu/format.h
    - cpu/tiles.h
    - cpu/batch.h
    - cpu/readers.h
    - cpu/vector.h
    - cpu/vector-avx2.h
    - cpu/vector-avx512.h
    - cpu/vector-neon.h
    - cpu/vector-portable.h
  ggml/src/llama-kv/smoke: [smoke/kv-smoke.cpp, smoke/kv-smoke.cmake]
  tests: [upstream-tests/kv-test-cases.h]

tables:
  ggml/src/llama-kv/kv-tables.h:
    qualifier: KV_TABLE
    arrays:
      kv_tbq_signs: {source: tables/tbq-signs.txt, type: float, length: 32}
      kv_tbq3_codebook: {source: tables/tbq3-codebook.txt, type: float, length: 8}
      kv_tbq4_codebook: {source: tables/tbq4-codebook.txt, type: float, length: 16}
      kv_tcq_signs: {source: tables/tcq-signs.txt, type: float, length: 256}
      kv_tcq_levels: {source: tables/tcq-levels.txt, type: float, length: 16}
      kv_tcq_multiplier: {source: tables/tcq-multiplier.txt, type: uint32_t, length: 1}
      kv_polar_centroids: {source: tables/polar-centroids.txt, type: float, length: 16}
      kv_polar_boundaries: {source: tables/polar-boundaries.txt, type: float, length: 15}
      kv_polar_signs: {source: tables/polar-signs.txt, type: float, length: 128}
  ggml/src/llama-kv/kv-projection.h:
    qualifier: KV_TABLE
    arrays:
      kv_qjl_projection: {source: tables/qjl-projection.txt, type: float, length: 32768}

# The hook patches include these, so a new source file needs only a line under `stage`.
lists:
  ggml/src/llama-kv/sources.cmake:
    files: ggml/src/llama-kv/*.c
    line: target_sources(ggml-base PRIVATE "${CMAKE_CURRENT_LIST_DIR}/{path}")
  ggml/src/ggml-cpu/llama-kv/sources.cmake:
    files: ggml/src/ggml-cpu/llama-kv/*.c*
    line: target_sources(${GGML_CPU_NAME} PRIVATE "${CMAKE_CURRENT_LIST_DIR}/{path}")

kernels:
  tbq3_0:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        library(ggml-base): [quantize_row_tbq3_0_ref, dequantize_row_tbq3_0, quantize_tbq3_0]
        plugin(ggml-cpu-{variant}): [quantize_row_tbq3_0, ggml_vec_dot_tbq3_0_f32, kv_attention_compute]
  tbq4_0:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        library(ggml-base): [quantize_row_tbq4_0_ref, dequantize_row_tbq4_0, quantize_tbq4_0]
        plugin(ggml-cpu-{variant}): [quantize_row_tbq4_0, ggml_vec_dot_tbq4_0_f32, kv_attention_compute]
  tbq3_tcq:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        library(ggml-base): [quantize_row_tbq3_tcq_ref, dequantize_row_tbq3_tcq, quantize_tbq3_tcq]
        plugin(ggml-cpu-{variant}): [quantize_row_tbq3_tcq, ggml_vec_dot_tbq3_tcq_f32, kv_attention_compute]
  qjl1_256:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        library(ggml-base): [quantize_row_qjl1_256_ref, dequantize_row_qjl1_256, quantize_qjl1_256]
        plugin(ggml-cpu-{variant}): [quantize_row_qjl1_256, ggml_vec_dot_qjl1_256_f32, kv_attention_compute]
  q4_polar:
    cpu:
      ops: [SET_ROWS, FLASH_ATTN_EXT]
      entries:
        library(ggml-base): [quantize_row_q4_polar_ref, dequantize_row_q4_polar, quantize_q4_polar]
        plugin(ggml-cpu-{variant}): [quantize_row_q4_polar, ggml_vec_dot_q4_polar_f32, kv_attention_compute]
  attn_score_qjl:
    cpu:
      ops: [ATTN_SCORE_QJL]
      entries:
        library(ggml-base): [ggml_attn_score_qjl]
        plugin(ggml-cpu-{variant}): [kv_attention_compute]
  attn_score_tbq:
    cpu:
      ops: [ATTN_SCORE_TBQ]
      entries:
        library(ggml-base): [ggml_attn_score_tbq]
        plugin(ggml-cpu-{variant}): [kv_attention_compute]
  attn_score_polar:
    cpu:
      ops: [ATTN_SCORE_POLAR]
      entries:
        library(ggml-base): [ggml_attn_score_polar, ggml_attn_score_polar_preht]
        plugin(ggml-cpu-{variant}): [kv_attention_compute]
  fused_attn_qjl_tbq:
    cpu:
      ops: [FUSED_ATTN_QJL_TBQ]
      entries:
        library(ggml-base): [ggml_fused_attn_qjl_tbq, ggml_fused_attn_qjl_tbq_ext]
        plugin(ggml-cpu-{variant}): [kv_attention_compute]
