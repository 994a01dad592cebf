"""One iteration: run the agent, collect its changes, validate them, commit and land.

`iterate` is the whole sequence, and `recovery` completes it after a crash. `collect_changes`,
`validate` and `commit` need no run, so `gitaudit commit` uses them too.
"""
