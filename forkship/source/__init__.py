"""Brings the pinned upstream into git's object store. No source file is run or unpacked here."""
