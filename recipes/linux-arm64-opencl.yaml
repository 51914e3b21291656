extends: linux-opencl
description: Linux on 64-bit Arm with OpenCL
policy:
  platforms: {linux: [arm64]}
