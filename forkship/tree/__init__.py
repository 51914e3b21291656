"""Derives the patched tree from the pristine one inside git, and only then writes it to build/tree."""
