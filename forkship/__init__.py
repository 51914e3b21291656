"""Forkship: a pinned upstream, patches and kernels in; verified bundles out."""

__version__ = "0.1.0"
