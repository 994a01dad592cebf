# They read the index themselves: a file list would leave out deletions and symlinks.
- id: gitaudit
  name: gitaudit
  description: Refuse a commit that edits the log's past or a generated file.
  entry: gitaudit-hook pre-commit
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"

- id: gitaudit-merge
  name: gitaudit (merge)
  description: The same, for a merge commit.
  entry: gitaudit-hook pre-merge-commit
  language: python
  stages: [pre-merge-commit]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
