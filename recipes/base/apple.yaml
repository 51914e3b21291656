extends: base/common
policy:
  system_libraries: [/usr/lib/lib*.dylib, /usr/lib/swift/*, /System/Library/Frameworks/*]
