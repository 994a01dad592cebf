"""The rules. Each is a function from a change and a policy to violations."""
