"""Plain Python for each kernel's job: the oracle of the tests and the baseline of the benchmarks."""
