extends: base/linux
description: Linux x86-64 with CUDA 13, Turing to Blackwell
policy:
  platforms: {linux: [x86_64]}
  backends: [cpu, cuda]
  floors:
    gpus: [75, 80, 86, 89, 90, 100, 120]
    driver: 580
  system_libraries: [libcudart.so.13, libcublas.so.13, libcublasLt.so.13]
  vendor_libraries: [libcuda.so.1]
  system_symbols: ["cu[A-Z]*"]
