cmake_minimum_required(VERSION 3.20)
project(tiny C)
include(GNUInstallDirs)

option(TINY_LOUD "Answer in capitals" ON)

# Like ggml, read every variable with the prefix, which silences CMake's warning about unused ones.
get_cmake_property(names VARIABLES)
list(FILTER names INCLUDE REGEX "^TINY_")
foreach(name IN LISTS names)
    string(APPEND settings "${${name}}")
endforeach()

execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR} OUTPUT_VARIABLE commit
                OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
file(STRINGS src/soversion.txt soversion)
file(GLOB sources src/*.c)

add_library(tiny SHARED ${sources})
set_target_properties(tiny PROPERTIES SOVERSION ${soversion} PUBLIC_HEADER src/tiny.h)
target_include_directories(tiny PUBLIC src)
target_compile_definitions(tiny PRIVATE COMMIT="${commit}" PUBLIC LOUD=$<BOOL:${TINY_LOUD}>)

add_executable(tiny-cli cli.c)
target_link_libraries(tiny-cli tiny)
add_executable(tiny-unwanted unwanted.c)

configure_file(tiny.pc.in tiny.pc @ONLY)
install(TARGETS tiny tiny-cli tiny-unwanted)
install(FILES ${CMAKE_BINARY_DIR}/tiny.pc DESTINATION lib/pkgconfig)
