"""SoBA, the Source-of-Belief Asymmetry Benchmark."""
