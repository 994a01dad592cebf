"""Speed and memory beside peers. `make bench` runs them all."""
