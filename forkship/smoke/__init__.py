"""Runs a bundle's smoke commands from an unpacked copy, and records what ran."""
