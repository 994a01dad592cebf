"""One iteration: prompt, agent, checks and commit, and recovery after a crash."""
