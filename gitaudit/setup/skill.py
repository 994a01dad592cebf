"""Installs the bundled skill where coding agents look for skills."""

from pathlib import Path

from gitaudit.util.errors import GitauditError
from gitaudit.util.shipped import shipped

# Claude Code reads the first; Codex, Copilot, Gemini CLI and OpenCode read the second.
SKILL_FOLDERS = (".claude/skills", ".agents/skills")


def skill_text() -> str:
    return shipped("templates/SKILL.md").read_text(encoding="utf-8")


def install_skill(base: Path, force: bool) -> dict[Path, bool]:
    """Write the skill under `base`. Return each file, and whether it changed."""
    files = _files(base, force, "replace")
    stale = {file: not _is_ours(file) for file in files}
    for file in filter(stale.get, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(skill_text(), encoding="utf-8")
    return stale


def uninstall_skill(base: Path, force: bool) -> list[Path]:
    files = [file for file in _files(base, force, "remove") if file.exists()]
    for file in files:
        file.unlink(missing_ok=True)  # one folder may be a link to the other
        if file.parent.exists() and not file.parent.is_symlink() and not any(file.parent.iterdir()):
            file.parent.rmdir()
    return files


def _files(base: Path, force: bool, verb: str) -> list[Path]:
    """Return the skill's files; without `force`, refuse if one was edited."""
    files = [base / folder / "gitaudit" / "SKILL.md" for folder in SKILL_FOLDERS]
    for file in files:
        if file.exists() and not force and not _is_ours(file):
            raise GitauditError(
                f"{file} differs from the skill that gitaudit ships", f"Pass --force to {verb} it."
            )
    return files


def _is_ours(file: Path) -> bool:
    return file.exists() and file.read_text("utf-8-sig", errors="replace") == skill_text()
