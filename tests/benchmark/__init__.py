"""The benchmark: `python -m tests.benchmark`. docs/performance.md has its method and results."""
