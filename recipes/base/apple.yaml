extends: base/cpus
policy:
  system_libraries: [/usr/lib/lib*.dylib, /usr/lib/swift/*, /System/Library/Frameworks/*]
