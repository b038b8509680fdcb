"""Runs the benchmark programs, and reports on them. `make bench` is the way in."""
