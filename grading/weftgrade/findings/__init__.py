"""Reading what Valgrind, the sanitizers and the explorer found, and where in the source."""
