"""One iteration, the run, and recovery. In the order in which a run meets them:

run         owns the work tree from start to end; opening and preflight make sure of everything
recovery    takes up after a crash, from the intent that each iteration writes first
choosing    says what comes next, by the backlog and the caps
iteration   starts the agent (agent_run, relay); settle parts its work from what it may not change
conclusion  puts that work to the proof: generators and checks
landing     makes the one commit (recording), and brings it on to the branch
sharing     keeps step with a remote, on which loops hold claims

They share a Context. Its Desk is the work tree, with the tools that act on it.
"""
