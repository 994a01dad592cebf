"""Where a run's private files are: `COMMON_DIR/gitaudit/runs/RUN/ITERATION/`, owner-only."""

import os
import time

from gitaudit.util.errors import GitauditError
from gitaudit.util.litter import is_litter

EVENTS_FILE = "events.ndjson"
SCREENSHOTS = "screenshots"
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


def private_folder(common_dir: str) -> str:
    return os.path.join(common_dir, "gitaudit")


def runs_folder(common_dir: str) -> str:
    return os.path.join(private_folder(common_dir), "runs")


def run_folder(common_dir: str, run: str) -> str:
    return os.path.join(runs_folder(common_dir), run)


def iteration_folder(common_dir: str, run: str, iteration: int) -> str:
    return os.path.join(run_folder(common_dir, run), str(iteration))


def create_private_folder(common_dir: str) -> str:
    folder = private_folder(common_dir)
    os.makedirs(folder, 0o700, exist_ok=True)
    os.chmod(folder, 0o700)  # it may have been there already, with a wider mode
    return folder


def create_run(common_dir: str) -> str:
    """Make the folder of a new run, and return its id: one that no run here has had."""
    create_private_folder(common_dir)
    os.makedirs(runs_folder(common_dir), 0o700, exist_ok=True)
    while True:
        now = time.time()
        # The suffix is the fraction of the second, so that ids sort in the order of their runs.
        run = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 0x10000):04x}"
        try:
            os.mkdir(run_folder(common_dir, run), 0o700)
        except FileExistsError:
            continue
        return run


def create_iteration(common_dir: str, run: str, iteration: int) -> str:
    """Make an iteration's folder, with SCREENSHOTS inside it, and return its path."""
    folder = iteration_folder(common_dir, run, iteration)
    os.makedirs(folder, 0o700, exist_ok=True)
    os.makedirs(os.path.join(folder, SCREENSHOTS), 0o700, exist_ok=True)
    return folder


def list_runs(common_dir: str) -> list[str]:
    """Return the runs that have files here, oldest first."""
    return sorted(_subfolders(runs_folder(common_dir)))


def list_iterations(common_dir: str, run: str) -> list[int]:
    return sorted(
        int(name) for name in _subfolders(run_folder(common_dir, run)) if name.isdecimal()
    )


def images_in(folder: str) -> list[str]:
    """Return the images in a folder. Links are skipped: an agent could point one at any file."""
    if os.path.islink(folder):
        return []
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    images = (path for path in paths if path.lower().endswith(_IMAGES) and not is_litter(path))
    return sorted(path for path in images if os.path.isfile(path) and not os.path.islink(path))


def require_run(common_dir: str, run: str) -> str:
    """Return `run`, or raise an error if this clone does not have its files."""
    if run not in list_runs(common_dir):
        raise GitauditError(
            f"no run {run} in {runs_folder(common_dir)}",
            "`gitaudit runs` lists them. Only the clone that made a run has its files.",
        )
    return run


def open_private(path: str, flags: int) -> int:
    """Open a file so that a new one is owner-only. Use it as the `opener` of `open()`."""
    return os.open(path, flags, 0o600)


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir()]
    except FileNotFoundError:
        return []
