"""A real Gitea of the test's own: HTTP on loopback, SQLite, no other network."""

import base64
import http.client
import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

from tests.support.host_user import OWNER, as_owner, host_folder
from tests.support.repos import run
from tests.support.tools import CONDA_BIN

USER, PASSWORD = "ann", "only-for-this-test"
CONFIG = """\
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
[git.config]
init.templateDir = {folder}/template
[repository.signing]
SIGNING_FORMAT = ssh
SIGNING_KEY = {folder}/forge.pub
SIGNING_NAME = Gitea
SIGNING_EMAIL = gitea@example.com
CRUD_ACTIONS = always
MERGES = always
"""


class Gitea:
    def __init__(self, folder, port):
        self.folder, self.port = folder, port

    def command(self, *arguments):
        config = self.folder / "app.ini"
        return as_owner(self.folder, CONDA_BIN / "gitea", "--config", config, *arguments)

    def url(self, name):
        return f"http://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{USER}/{name}.git"

    def path(self, name):
        return self.folder / "data/gitea-repositories" / USER / f"{name}.git"

    def api(self, method, path, **body):
        """The status and the parsed answer."""
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, f"/api/v1{path}", json.dumps(body), headers)
            answer = connection.getresponse()
            return answer.status, json.loads(answer.read() or "null")
        finally:
            connection.close()

    def create(self, name):
        assert self.api("POST", "/user/repos", name=name, default_branch="main")[0] == 201

    def merge(self, name, branch, style):
        """Open a pull request and press a merge button."""
        pulls = f"/repos/{USER}/{name}/pulls"

        def opened():  # Gitea learns of a pushed branch through a queue
            status, pull = self.api("POST", pulls, head=branch, base="main", title=branch)
            return status == 201 and pull["number"]

        def merged():
            status, said = self.api("POST", f"{pulls}/{number}/merge", Do=style)
            return "try again later" not in str(said) and (status, said)

        number = wait_for(opened)
        return wait_for(merged)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(ConnectionError):
            if result := condition():
                return result
        time.sleep(0.3)
    raise TimeoutError(f"Gitea did not get to {condition.__name__}")


@contextmanager
def running_gitea():
    with host_folder() as folder:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        gitea = Gitea(folder, port)
        config = CONFIG.format(user=OWNER.pw_name, folder=folder, port=port)
        run(*as_owner(folder, "tee", "app.ini"), input=config)
        run(*as_owner(folder, "mkdir", "-p", "template/hooks/pre-receive.d"))
        run(*as_owner(folder, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "forge"))
        run(*gitea.command("migrate"))
        account = ["--username", USER, "--password", PASSWORD, "--email", "user@example.com"]
        run(*gitea.command("admin", "user", "create", "--admin", *account))

        def started():
            assert server.poll() is None, "Gitea ended"
            return gitea.api("GET", "/version")[0] == 200

        with subprocess.Popen(gitea.command("web")) as server:
            try:
                wait_for(started)
                yield gitea
            finally:
                server.kill()
