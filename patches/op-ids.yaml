reason: Give the attention ops their ids, names and threads
upstream_status: Inappropriate [names the fork's ops]

# Anchored edits, because upstream changes the lines around these whenever it adds an op.
edits:
  - file: ggml/include/ggml.h
    before: GGML_OP_COUNT,
    text: |2
              GGML_OP_ATTN_SCORE_QJL,
              GGML_OP_ATTN_SCORE_TBQ,
              GGML_OP_ATTN_SCORE_POLAR,
              GGML_OP_FUSED_ATTN_QJL_TBQ,

  # Upstream's ops keep their ids, so its assertions now count up to our first.
  - file: ggml/src/ggml.c
    regex: true
    replace: '(GGML_OP_NAME\[GGML_OP_COUNT\] = \{[^}]*)\};\s*static_assert\(GGML_OP_COUNT'
    text: '\1    KV_OP_NAMES\n};\n\nstatic_assert(GGML_OP_ATTN_SCORE_QJL'

  - file: ggml/src/ggml.c
    regex: true
    replace: '\};\s*static_assert\(GGML_OP_COUNT'
    text: '    KV_OP_SYMBOLS\n};\n\nstatic_assert(GGML_OP_ATTN_SCORE_QJL'

  - file: ggml/include/ggml-rpc.h
    replace: static_assert(GGML_OP_COUNT
    text: static_assert(GGML_OP_ATTN_SCORE_QJL

  # In ggml_get_n_tasks, with the ops that use every thread.
  - file: ggml/src/ggml-cpu/ggml-cpu.c
    regex: true
    before: '^ *case GGML_OP_FLASH_ATTN_EXT:\n *case '
    text: "        KV_OP_CASES"

  # In ggml_compute_forward, which has handed them over before its switch.
  - file: ggml/src/ggml-cpu/ggml-cpu.c
    regex: true
    before: '^ *case GGML_OP_COUNT:\n[^}]*\}\n    \}\n\}'
    text: "        KV_OP_CASES"
