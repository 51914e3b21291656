reason: Compile the staged kernels
edits:
  - file: CMakeLists.txt
    after: add_library(tiny SHARED
    text: include(kernels/sources.cmake)
