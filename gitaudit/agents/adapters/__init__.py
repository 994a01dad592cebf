"""One module for each agent CLI. Each defines `ADAPTER`."""
