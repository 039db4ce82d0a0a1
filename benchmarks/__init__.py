"""Measurements against the targets and the peers. See docs/benchmarks.md."""
