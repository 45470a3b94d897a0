"""Public motion data with its labels and splits, for the recipes and the benchmarks alike."""
