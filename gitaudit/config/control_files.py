"""The files that tell agents what to do, and those that decide whether their work passes.

`init` protects them, and the report raises an agent's edit to one.
"""

import os
from collections.abc import Callable
from typing import Literal

from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.util.globs import matcher

Control = Literal["agents' instructions", "git hooks", "CI"]

_IN_ANY_FOLDER = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
CONTROL_FILES: dict[Control, tuple[str, ...]] = {
    "agents' instructions": (
        *(f"**/{name}" for name in _IN_ANY_FOLDER),
        *("**/.claude", "**/.codex", "**/.cursor", "**/.gemini", "**/.opencode"),
        *("**/.agents/skills", ".agents/plugins", "**/.mcp.json", "**/.cursorrules"),
        *("opencode.json", "opencode.jsonc", "**/copilot-instructions.md"),
        *("**/.github/instructions", ".github/agents", ".github/skills", ".github/hooks"),
        *(".github/copilot", ".github/extensions", ".github/mcp.json", ".github/lsp.json"),
    ),
    "git hooks": (
        *("**/.husky", ".githooks", ".pre-commit-config.yaml", ".lefthook", ".lefthook-local"),
        *("*lefthook.*", "*lefthook-local.*", ".config/lefthook*"),
    ),
    "CI": (
        *(".github/workflows", ".github/actions", ".gitea/workflows", ".forgejo/workflows"),
        *(".gitlab-ci.yml", ".gitlab/ci", ".circleci", ".buildkite", ".woodpecker"),
        *(".woodpecker.yml", ".woodpecker.yaml", ".drone.yml", ".travis.yml", "Jenkinsfile"),
        *("azure-pipelines.yml", "bitbucket-pipelines.yml"),
    ),
}


def control_globs(repo: Repo) -> dict[Control, tuple[str, ...]]:
    """Return CONTROL_FILES, with any folder of the work tree that `core.hooksPath` names."""
    settings = config.get_all(repo, "core.hooksPath", type="path")
    folders = (os.path.relpath(os.path.join(repo.folder, each), repo.folder) for each in settings)
    is_listed = matcher([".", "..", ".git", *CONTROL_FILES["git hooks"]])
    unlisted = () if repo.bare else dict.fromkeys(each for each in folders if not is_listed(each))
    return CONTROL_FILES | {"git hooks": (*CONTROL_FILES["git hooks"], *unlisted)}


def control_classifier(repo: Repo) -> Callable[[str], Control | None]:
    """Return a function that says which kind of control a path is, if any."""
    globs = control_globs(repo)
    is_any = matcher(glob for each in globs.values() for glob in each)
    matchers = {control: matcher(each) for control, each in globs.items()}

    def control_of(path: str) -> Control | None:
        if not is_any(path) or is_namesake(path):
            return None
        return next(control for control, matches in matchers.items() if matches(path))

    return control_of


def is_namesake(path: str) -> bool:
    """Return whether it is a page such as docs/agents.md, which globs take for AGENTS.md."""
    folder, _, name = path.rpartition("/")
    in_plain_folder = bool(folder) and "/." not in f"/{folder}"
    return in_plain_folder and name in map(str.lower, _IN_ANY_FOLDER)
