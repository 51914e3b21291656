extends: base/apple
description: macOS 13.3 on Apple silicon, CPU only
policy:
  platforms: {macos: [arm64]}
  floors:
    os: 13.3
    cpu: [armv8.4-a, fp16fml, aes, sha3, frintts, sb]  # the M1
  symbol_floors:
    "*$NEWLAPACK*": 13.3
    OBJC_CLASS_$_MTLResidencySetDescriptor: 15.0
