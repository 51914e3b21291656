extends: base/linux
description: Linux x86-64 with OpenCL
policy:
  platforms: {linux: [x86_64]}
  backends: [cpu, opencl]
  vendor_libraries: [libOpenCL.so.1]
  system_symbols: ["cl[A-Z]*"]
