"""One iteration, the run, and recovery."""
