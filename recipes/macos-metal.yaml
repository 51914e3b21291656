extends: macos-cpu
description: macOS 13.3 on Apple silicon with Metal
policy:
  backends: [cpu, metal]
