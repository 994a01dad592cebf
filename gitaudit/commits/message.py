"""Puts a commit message in the project's style, which `[commit]` in loop.toml sets."""

import re

from gitaudit.config.config_toml import LOOP_PATH
from gitaudit.config.loop_toml import CommitSettings, parse_settings
from gitaudit.git.config import Identity, committer
from gitaudit.git.repo import Repo
from gitaudit.trailers import parse_records, read_trailers
from gitaudit.util.errors import GitauditError
from gitaudit.util.folding import fitting, fold

MAX_LINE = 100
"""Of the header, the body and the footer, in commitlint's config-conventional."""
TYPES = "build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test"

_PREFIX = rf"(?:{TYPES}|\{{type\}})(\([^()]+\))?!?: "
_TYPES_BY_VERB = {
    "fix": ("fix", "repair", "correct"),
    "docs": ("document",),
    "test": ("test",),
    "refactor": ("refactor", "rename", "extract", "simplify"),
    "chore": ("bump", "upgrade"),
}
_TRAILER = r"[\w-]+: \S"


def in_project_style(repo: Repo, tree: str, message: str) -> str:
    """Return the message for a commit of `tree`, in the style that this tree sets."""
    try:
        settings = parse_settings(repo.objects.blob(f"{tree}:{LOOP_PATH}")).commit
    except GitauditError:  # `run` reports that; it must not stop a key from being revoked
        return message
    return styled(message, settings, committer(repo) if settings.signoff else None)


def styled(message: str, settings: CommitSettings, signer: Identity | None = None) -> str:
    """Return the message with the project's subject and line length, signed off by `signer`."""
    subject, _, body = message.rstrip("\n").partition("\n")
    lines = body.split("\n") if body else []
    convention = re.match(_PREFIX, settings.subject)
    done = [record for record in parse_records(message).records if record.status == "done"]
    if done and subject.startswith(f"{done[0].task}: "):
        if settings.subject != CommitSettings().subject:
            title = subject.removeprefix(f"{done[0].task}: ")
            subject = _done_subject(settings.subject, done[0].task, title)
            lines.append(f"Gitaudit-Title: {title}")
    elif convention:
        scope = convention[1] if convention[1] and "{" not in convention[1] else ""
        subject = _conventional(f"chore{scope}: {re.sub('^log: ', 'log ', subject)}")
    if signer:
        if not lines or not re.match(_TRAILER, lines[-1]):
            lines.append("")
        lines.append(f"Signed-off-by: {signer.name} <{signer.email}>")
    if convention:
        # Older hosts read a trailer's first line alone, and refuse a run's name that is cut.
        lines = [
            line if line.startswith("Gitaudit-Run:") else fold(line, MAX_LINE) for line in lines
        ]
    return "\n".join([subject, *lines, ""])


def title_in(message: str, task: str) -> str:
    """Return the task's title. A squash lists the subject of each commit in its body."""
    current = None
    for name, value in read_trailers(message):
        if name == "task":
            current = value
        elif name == "title" and current == task:
            return value
    for line in message.split("\n"):
        before, found, title = line.partition(f"{task}: ")
        if found and not before.strip(" *-"):
            return title
    return message.partition("\n")[0]


def _done_subject(template: str, task: str, title: str) -> str:
    is_conventional = re.match(_PREFIX, template)
    kind = _type_of(title)
    if is_conventional:
        title = re.sub(rf"(?i)^(?:{TYPES})(?:\([^()]+\))?!?: +", "", title).rstrip(". ") or title
    facts = {"task": task, "type": kind}

    def filled(title: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda name: facts.get(name[1], title), template)

    # The title gives way, so that what follows it stays. Two are left for a pair of backticks.
    subject = filled(_cut(title, max(MAX_LINE - len(filled("")) - 2, 20)))
    return _conventional(subject) if is_conventional else _cut(subject, MAX_LINE)


def _type_of(title: str) -> str:
    """Return the type that a title names, or that its first word suggests."""
    if named := re.match(rf"({TYPES})(?:\([^()]+\))?!?: ", title.lower()):
        return named[1]
    verb = title.lower().partition(" ")[0]
    return next((kind for kind, verbs in _TYPES_BY_VERB.items() if verb in verbs), "feat")


def _conventional(subject: str) -> str:
    """Return `type: Text.` with no capital to start its text, no full stop, and short enough."""
    prefix, _, text = subject.partition(": ")
    word, space, rest = text.rstrip(". ").partition(" ")
    if word[:1].lower() != word[:1]:
        name = word.rstrip(":,")
        is_plain = name.isalpha() and name[1:] == name[1:].lower() and word[0].lower().isalpha()
        word = word.lower() if is_plain else word.replace(name, f"`{name}`", 1)
    return _cut(f"{prefix}: {word or '…'}{space}{rest}", MAX_LINE)


def _cut(text: str, width: int) -> str:
    if fitting(text, width) == len(text):
        return text
    return text[: fitting(text, width - 1)].rstrip() + "…"
