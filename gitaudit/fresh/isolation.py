"""Keeps a fresh checkout from running the virtualenv, packages or source of the original."""

import os
import site
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from gitaudit.sandbox.paths import innermost
from gitaudit.sandbox.wrapper import Sandbox

# Each holds a folder, or a list of them, in which programs or packages are found or built.
_SEARCH_PATHS = (
    *("PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_PROJECT", "CONDA_PREFIX"),
    *("PYTHONPATH", "MYPYPATH", "NODE_PATH", "GOPATH", "GOWORK", "GOBIN", "CARGO_TARGET_DIR"),
    *("GEM_HOME", "GEM_PATH", "BUNDLE_GEMFILE", "RUBYLIB", "PERL5LIB", "CLASSPATH"),
)


def isolated(
    sandbox: Sandbox, root: str, originals: Sequence[str], environment: Mapping[str, str]
) -> Sandbox:
    """Return `sandbox` with the variables that make commands use `root`, and not `originals`.

    A search path in an original becomes the same path in `root`. An active virtualenv that lies
    elsewhere becomes `root`/.venv. A Python into which an original is installed leaves PATH.
    """
    moves = dict.fromkeys(originals, root)
    moves[root] = root
    virtualenv = environment.get("VIRTUAL_ENV")
    if virtualenv and not innermost(os.path.realpath(virtualenv), moves):
        moves[os.path.realpath(virtualenv)] = os.path.join(root, ".venv")
    others = [original for original in originals if original != root]
    inherited = sandbox.environment
    changed = {}
    for name in filter(environment.get, _SEARCH_PATHS):
        folders = [_moved(folder, moves) for folder in environment[name].split(os.pathsep)]
        if name == "PATH":
            folders = [folder for folder in folders if not _imports_from(folder, others)]
        if (value := os.pathsep.join(folders)) != inherited.get(name):
            changed[name] = value
    if _has_editable_install([Path(site.getusersitepackages())], others):
        changed["PYTHONNOUSERSITE"] = "1"
    mounts = sandbox.mounts and sandbox.mounts.protecting(others)
    return sandbox._replace(overrides=changed, mounts=mounts)


def _moved(folder: str, moves: Mapping[str, str]) -> str:
    if not os.path.isabs(folder):
        return folder
    # Either spelling counts: `.venv` may be a link out of the original, or a link may lead in.
    for spelling in (os.path.normpath(folder), os.path.realpath(folder)):
        if old := innermost(spelling, moves):
            return moves[old] + spelling.removeprefix(old)
    return folder


def _imports_from(programs: str, originals: Sequence[str]) -> bool:
    """Return whether the Python in a folder of programs has an original installed as editable."""
    prefix = Path(programs).parent
    is_system = prefix in (Path("/"), Path("/usr"))  # without which nothing would run
    if is_system or not os.path.exists(Path(programs, "python3")):
        return False
    return _has_editable_install(prefix.glob("lib/python3*/site-packages"), originals)


def _has_editable_install(site_packages: Iterable[Path], originals: Sequence[str]) -> bool:
    mentions = [os.fsencode(path + end) for path in originals for end in "/\n'\""]
    for folder in site_packages:
        for file in (*folder.glob("*.pth"), *folder.glob("__editable__*.py")):
            with suppress(OSError):
                text = file.read_bytes() + b"\n"
                if any(mention in text for mention in mentions):
                    return True
    return False
