extends: base/android
description: Android 9 on 64-bit Arm with OpenCL (Adreno)
policy:
  backends: [cpu, opencl]
  vendor_libraries: [libOpenCL.so]
  system_symbols: ["cl[A-Z]*"]
