extends: base/linux
description: Linux on 64-bit Arm, CPU only
policy:
  platforms: {linux: [arm64]}
  floors:
    cpu: []  # ARMv8.0
