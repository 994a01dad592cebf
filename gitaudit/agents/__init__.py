"""One adapter for each agent CLI, over one event model."""
