targets:
  "*-cuda":
    cmake:
      plugins: [ggml-cuda]
      cold: [ggml/src/ggml-cuda/template-instances/*]  # Their host code only launches kernels.
      options:
        GGML_CUDA: ON
        GGML_CUDA_NCCL: OFF  # would link the build machine's
    contract:
      plugin(ggml-cuda): [ggml_backend_init]
    files:
      README-CUDA.txt: cuda-readme.txt
