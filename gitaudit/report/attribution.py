"""Recognises other agent tools' commits by their authors, trailers and subjects."""

import re
from functools import lru_cache
from typing import NamedTuple

from gitaudit.git.commit import Commit

_ADDRESSES = {
    "noreply@anthropic.com": "claude",
    "amp@ampcode.com": "amp",
    "cursoragent@cursor.com": "cursor",
    "codex@openai.com": "codex",
    "noreply@openai.com": "codex",
    "aider@aider.chat": "aider",
}
_GITHUB_ACCOUNTS = {
    "copilot": "copilot",
    "devin-ai-integration[bot]": "devin",
    "google-labs-jules[bot]": "jules",
    "factory-droid[bot]": "droid",
}
_TRAILER_KEYS = {"claude-session": "claude", "agent-logs-url": "copilot"}
_GITHUB_ADDRESS = re.compile(r"(?:\d+\+)?(.+)@users\.noreply\.github\.com")
_TRAILER = re.compile(r"\n {0,4}+([\w-]++):[ \t]*(.*)")
_PERSON = re.compile(r"([^<]*)<([^<>@]*@[^<>]*)>")
_LOOP_AUTHOR = re.compile(r"ralph[ _-]?(?:agent|loop|bot)(?:\[bot\])? <", re.IGNORECASE)
_TASK = r"[A-Z][A-Z0-9]*(?:-[A-Z]+)*-\d+[a-z]?"
# People write `fix: JIRA-12 - …` too, so any id but a story's needs the loop's exact form.
_LOOP_SUBJECTS = {
    re.compile(rf"feat: \[({_TASK})\] - "): "loop",
    re.compile(r"\w+(?:\([^)]*\))?: \[?(US-\d+[a-z]?)\]? - "): "loop",
    re.compile(r"\[rauf\] (\w+): "): "rauf",
}
# As in `Claude Opus 4.5 <…>`, `aider (gpt-4o) <…>` and the kernel's `Assisted-by: AGENT:MODEL`.
_MODEL = re.compile(
    r"^ {0,4}(?:co-authored-by: *(?:(claude [a-z]+ \d[\d.]*)|aider \(([^()\n]{1,80})\))"
    r"|assisted-by: *[\w -]{1,40}:([\w.-]{1,80}))",
    re.IGNORECASE | re.MULTILINE,
)
_LEADING_TASK = re.compile(rf"(?:\w+(?:\([^)]*\))?: )?(?:\[({_TASK})\]|({_TASK})(?::| - ))")


class Attribution(NamedTuple):
    agent: str
    task: str | None
    inferred: bool


def attribute_commit(commit: Commit) -> Attribution | None:
    """Return the agent that made this commit, if the commit says or suggests one."""
    author, committer = (
        f"{each.name} <{each.email}>" for each in (commit.author, commit.committer)
    )
    return attribute(author, committer, commit.message)


def attribute(author: str, committer: str, message: str) -> Attribution | None:
    """Do as `attribute_commit`, given each person as `Name <address>`."""
    subject, line_break, body = message.lstrip("\n").partition("\n")
    agent = _agent_for(author) or _agent_for(committer) or _agent_in_trailers(line_break + body)
    for pattern, loop in _LOOP_SUBJECTS.items():
        if found := pattern.match(subject):
            return Attribution(agent or loop, found[1], not agent)
    if not agent and not _LOOP_AUTHOR.match(author):
        return None
    found = _LEADING_TASK.match(subject)
    return Attribution(agent or "ralph", (found[1] or found[2]) if found else None, not agent)


def model_in(message: str) -> str | None:
    """Return the model that a commit's trailers name."""
    found = _MODEL.search(message)
    return found and (found[1] or found[2] or found[3])


def is_agent(name: str, address: str) -> bool:
    """Return whether an author is a coding agent or a loop."""
    return bool(_agent_named(name, address) or _LOOP_AUTHOR.match(f"{name} <{address}>"))


@lru_cache(4096)
def _agent_for(person: str) -> str | None:
    name, _, address = person.removesuffix(">").partition("<")
    return _agent_named(name, address)


def _agent_named(name: str, address: str) -> str | None:
    name = name.strip().lower()
    address = address.strip().lower()
    if name.endswith("(aider)"):
        return "aider"
    if name.endswith("[bot]") and name in _GITHUB_ACCOUNTS:
        return _GITHUB_ACCOUNTS[name]
    account = _GITHUB_ADDRESS.fullmatch(address)
    return _GITHUB_ACCOUNTS.get(account[1]) if account else _ADDRESSES.get(address)


def _agent_in_trailers(body: str) -> str | None:
    fallback = None
    for key, value in _TRAILER.findall(body):
        if mark := _agent_in_trailer(key, value):
            agent, is_vague = mark
            if not is_vague:
                return agent
            if not fallback or agent != "entire":  # a recorder, which does not name the agent
                fallback = agent
    return fallback


@lru_cache(4096)
def _agent_in_trailer(written_key: str, value: str) -> tuple[str, bool] | None:
    """Return the agent that a trailer names, and whether another trailer may know better."""
    key = written_key.lower()
    words = value.strip().lower()
    person = _PERSON.match(words) if key.endswith("-by") else None
    if person and key in ("co-authored-by", "assisted-by", "signed-off-by"):
        agent = _agent_named(*person.groups())
        return (agent, False) if agent else None
    if key in _TRAILER_KEYS:
        return _TRAILER_KEYS[key], False
    if key.startswith("amp-thread"):
        return "amp", False
    if (key, words) == ("made-with", "cursor"):
        return "cursor", False
    if key == "entire-checkpoint":
        return "entire", True
    if key == "assisted-by" and words and not re.search(r"\w@\w[\w-]*\.[a-z]", words):
        return re.split(r"[\s:(/,]", words)[0][:40] or "assistant", True
    return None
