"""Runs an agent over a task list, with one commit for each iteration.

Each part imports only from those below it:

run             the whole run: lock, recover, start up, iterate, end
startup         builds the Context, and tries the checks before any work
manual_commit   `gitaudit commit`: records work that was done outside the loop
revert          `gitaudit revert`: undoes a task
iteration/      one iteration: run the agent, validate its changes, commit, recover
worktree_setup  makes the work tree of `--worktree` work, or refuses it
preflight       refuses a run that could not succeed
sync            fetches from and pushes to the remote
worktrees       the separate work tree of `--worktree`
context         what the parts of one run share
schedule/       which task comes next, and when the run ends
workspace/      the work tree, and the state that survives a crash
"""
