"""The command line, plots, sweeps, benchmarks and examples."""
