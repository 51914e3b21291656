"""Reads a project's files into one immutable plan. Nothing here writes, downloads or runs anything."""
