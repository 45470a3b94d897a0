"""Every timing and accuracy run; see docs/benchmarks.md."""
