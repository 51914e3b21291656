extends: base/apple
description: iOS 16.4 with Metal, for devices and the simulator
policy:
  platforms:
    ios: [arm64]
    ios-simulator: [arm64, x86_64]
  backends: [cpu, metal]
  floors:
    os: 16.4
    cpu: [aes, sha2, crc, sse4.2, cx16, sahf]  # the A9, which iPadOS 16 runs on, and Intel Macs
  symbol_floors:
    "*$NEWLAPACK*": 16.4
    OBJC_CLASS_$_MTLResidencySetDescriptor: 18.0
  allowances:
    simulator:
      files: "*-simulator/*"
      features: [armv8.4-a, fp16fml, sha3, frintts, sb]
      reason: The simulator's Arm code runs on an M1 or later.
