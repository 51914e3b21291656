"""Provides compilers, and has Conan describe them to CMake."""
