"""Running tests: talking to one test program, using every core, and judging each run."""
