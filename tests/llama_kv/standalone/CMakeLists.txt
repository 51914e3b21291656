# ggml alone from the patched tree, linked statically, for builds that the bundle does not make.
cmake_minimum_required(VERSION 3.20)
project(standalone C CXX)

set(BUILD_SHARED_LIBS OFF)
foreach(option NATIVE OPENMP CPU_REPACK)
    set(GGML_${option} OFF CACHE BOOL "")
endforeach()
add_subdirectory(${TREE}/ggml ggml)

foreach(name test-backend-ops test-quantize-fns)
    add_executable(${name} ${TREE}/tests/${name}.cpp)
    target_link_libraries(${name} PRIVATE ggml)
    target_compile_options(${name} PRIVATE -O0)  # They only drive the kernels, and one is very long.
endforeach()
