"""The parts of scripts/benchmark.py. A section is a function from a `Bench` to its `Figure`s."""
