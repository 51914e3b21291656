"""Configures the tree with CMake, builds it with Ninja, and installs what is to ship."""
