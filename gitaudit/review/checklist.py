"""Reads the yes/no questions that an iteration is labelled against."""

import re
from pathlib import Path

from gitaudit.config.config_toml import FOLDER
from gitaudit.config.toml_table import Table
from gitaudit.git.repo import Repo
from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped
from gitaudit.util.text import one_line

CHECKLIST_PATH = f"{FOLDER}/checklist.toml"
_DEFAULT = "templates/checklist.toml"


def read_checklist(repo: Repo) -> dict[str, str]:
    """Return each question by its id: the team's own, else those that ship with gitaudit."""
    if repo.bare:
        data = repo.objects.blob(f"HEAD:{CHECKLIST_PATH}")
    else:
        file = Path(repo.root, CHECKLIST_PATH)
        data = file.read_bytes() if file.exists() else None
    return parse_checklist(shipped(_DEFAULT).read_bytes() if data is None else data)


def parse_checklist(data: bytes) -> dict[str, str]:
    top = Table.parse(CHECKLIST_PATH, data, (), {"question": ("id", "text")})
    questions: dict[str, str] = {}
    for number, table in enumerate(top.tables("question"), 1):
        name = question_id(table.text("id", ""))
        text = one_line(table.text("text", ""))
        where = f"{CHECKLIST_PATH}: question {number}"
        if not re.fullmatch(r"\w[\w-]*", name):
            raise GitauditError(
                f"{where} needs an id of letters, digits and hyphens",
                'Write it like id = "in-scope".',
            )
        if not text:
            raise GitauditError(f"{where} needs a text", 'Add text = "Did it …?".')
        if name in questions:
            raise GitauditError(f"{where} uses the id {name!r} again", "Give each its own id.")
        questions[name] = text
    if not questions:
        raise GitauditError(
            f"{CHECKLIST_PATH} holds no question",
            "Add a [[question]] with an id and a text, or remove the file for the default ones.",
        )
    return questions


def question_id(typed: str) -> str:
    return typed.strip().lower().replace("_", "-")


def start_checklist(repo: Repo) -> Path:
    """Write the default questions where the team can change them."""
    file = Path(repo.root, CHECKLIST_PATH)
    if file.exists():
        raise GitauditError(f"{CHECKLIST_PATH} exists already", "Edit it to change the questions.")
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(shipped(_DEFAULT).read_bytes())
    return file
