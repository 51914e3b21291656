"""Timings, kept apart from the tests. docs/performance.md holds the current figures."""
