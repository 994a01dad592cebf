"""What `gitaudit review` shows: the screen of each task, the summary, and a pull request."""
