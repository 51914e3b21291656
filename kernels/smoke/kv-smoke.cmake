add_executable(llama-kv-smoke "${CMAKE_CURRENT_LIST_DIR}/kv-smoke.cpp")
target_include_directories(llama-kv-smoke PRIVATE "${CMAKE_CURRENT_LIST_DIR}/..")
target_link_libraries(llama-kv-smoke PRIVATE ggml)
install(TARGETS llama-kv-smoke RUNTIME)
