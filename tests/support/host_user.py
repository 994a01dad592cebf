"""The user that real hosts run as. Gitea refuses root, so under root it is `nobody`."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

IS_ROOT = os.geteuid() == 0
OWNER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())
# Put before a command. setpriv replaces itself with it, so the process id is the command's.
AS_OWNER = (
    ["setpriv", f"--reuid={OWNER.pw_uid}", f"--regid={OWNER.pw_gid}", "--clear-groups"]
    if IS_ROOT
    else []
)


@contextmanager
def host_folder(owned=True):
    """A folder that the host's user can enter, which pytest's own is not."""
    folder = Path(tempfile.mkdtemp(prefix="gitaudit-host-", dir="/tmp"))
    folder.chmod(0o755)
    if owned:
        os.chown(folder, OWNER.pw_uid, OWNER.pw_gid)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def as_owner(home, *command):
    """The command line that runs `command` as the host's user, with nothing of our environment."""
    variables = [f"HOME={home}", f"USER={OWNER.pw_name}", "PATH=/usr/bin:/bin"]
    return [*AS_OWNER, "env", "-i", "-C", str(home), *variables, *map(str, command)]


def owner_can_run(python):
    return not subprocess.run(as_owner("/", python, "-c", ""), capture_output=True).returncode
