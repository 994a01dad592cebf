"""What `doctor` offers a repository that was adopted without fitting its conventions."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from gitaudit.config.config_toml import LOOP_PATH, LogConfig
from gitaudit.config.loop_toml import CommitSettings, settings_at
from gitaudit.git.repo import Repo
from gitaudit.setup.conventions.commit_style import detect_commit_style
from gitaudit.setup.conventions.linters import lists_without_log
from gitaudit.setup.conventions.pre_commit import detect_hooks
from gitaudit.setup.conventions.project_files import ProjectFiles

_WORKFLOW = ".github/workflows/gitaudit.yml"


class Offer(NamedTuple):
    message: str
    hint: str


def offers(repo: Repo, log: LogConfig) -> Iterator[Offer]:
    project = ProjectFiles(repo)
    settings = settings_at(repo)
    yield from _commit_offers(project, settings.commit)
    for ignore in lists_without_log(project, log):
        yield Offer(
            f"{ignore.tool} may rewrite or reject {log.path}, which nobody may edit",
            f"Add {', '.join(ignore.patterns(log))} to {ignore.place}.",
        )
    if not settings.hooks and (hooks := detect_hooks(project)):
        yield Offer(
            "agents' commits skip your pre-commit checks",
            f"Set this above the tables in {LOOP_PATH}, and commit:\nhooks = {json.dumps(hooks)}",
        )
    if project.find(_WORKFLOW) and "merge_group" not in project.text(_WORKFLOW):
        yield Offer(
            f"{_WORKFLOW} is an older one, with no report and no check for a merge queue",
            f"Run `gitaudit install-hooks --print-workflow > {_WORKFLOW}`, and read its comments.",
        )


def _commit_offers(project: ProjectFiles, current: CommitSettings) -> Iterator[Offer]:
    wanted, evidence = detect_commit_style(project)
    where = f"Set this under [commit] in {LOOP_PATH}, and commit:"
    if evidence and current.subject == CommitSettings().subject:
        message = f"gitaudit's commit messages do not suit {evidence}"
        yield Offer(message, f'{where}\nsubject = "{wanted.subject}"')
    if wanted.signoff and not current.signoff:
        yield Offer(
            "your commits are signed off, and gitaudit's are not", f"{where}\nsignoff = true"
        )
