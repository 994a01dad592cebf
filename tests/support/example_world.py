"""The repository, keys, hosts and past night that the manual's examples speak of."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.home import isolated_environment, stop_gpg_agents
from tests.support.manual import PROJECT

# Stands in for every agent CLI. While `night` exists it needs two attempts, and at last gets stuck.
AGENT = r"""#!/bin/sh
case "$*" in *--version* | *--help*) exit ;; esac
cat > /dev/null
case "$0" in *codex) exec cat "$WORLD/codex.jsonl" ;; esac
echo '{"type":"system","subtype":"init","model":"scripted"}'
for n in $(seq 22); do
    call='{"type":"tool_use","id":"'$n'","name":"Bash","input":{"command":"rm -rf migration"}}'
    said='{"type":"tool_result","tool_use_id":"'$n'","content":"Traceback: permission denied"}'
    echo '{"type":"assistant","message":{"content":['"$call"']}}'
    echo '{"type":"user","message":{"content":['"$said"']}}'
done
[ -n "$GITAUDIT_TASK" ] && echo "$GITAUDIT_ITERATION" >> "$GITAUDIT_TASK.txt"
[ -e "$WORLD/bin/slow" ] && sleep 60
says='<promise>DONE</promise>'
[ -e "$WORLD/night" ] && case $GITAUDIT_ITERATION in
    1 | 3 | 5) says='Half of it is there.' ;;
    7) says='<promise>BLOCKED:No API key</promise>' ;;
esac
echo '{"type":"result","result":"'"$says"'","num_turns":22,"total_cost_usd":0.25}'
"""
PLAIN_AGENT = '#!/bin/sh\necho done > "$GITAUDIT_TASK.txt"\necho "<promise>DONE</promise>"\n'
# What stands in for the programs of an admin's machine, which would act outside this world.
GITALY = r"""#!/bin/sh
test "$1 $2 $3 $5 $7" = "hooks set --storage --repository --config" || exit
tar -x -C "$WORLD/var/opt/gitlab/git-data/repositories/@hashed/ab/cd/HASH.git"
"""
STAND_INS = {
    "bin/sudo": '#!/bin/sh\n[ "$1" = -u ] && shift 2\nexec "$@"\n',
    "bin/docker": '#!/bin/sh\n[ "$1" = exec ] && shift 2 && exec "$@"\n',
    "opt/gitlab/embedded/bin/gitaly": GITALY,
}
PROGRAMS = ("claude", "codex", "gemini", "opencode", "copilot", "cursor-agent")
STORIES = [{"id": f"US-0{n}", "title": f"Story {n}", "passes": n < 4} for n in range(3, 6)]
APP = {
    "Makefile": "test:\n\t@true\ntypes:\n\t@cp schema.sql src/database.types.ts\n",
    "schema.sql": "create table carts;\n",
    "src/database.types.ts": "create table carts;\n",
}
FILES = {
    **{f"{name}/{path}": text for name in ("new", "app") for path, text in APP.items()},
    "app/tasks.md": "".join(f"- [ ] US-0{n}: Task {n}\n" for n in range(1, 6)),
    "app/docs/plans/search.md": "### Task 1: Index the files\n- [ ] write the indexer\n",
    "app/.gitaudit/loop.toml": 'tasks = "tasks.md"\nchecks = ["make test"]\n',
    "app/api/v1/cart.pb.go": "package v1\n",
    "app/vendor/left-pad.js": "// vendored\n",
    "app/my-agent.sh": PLAIN_AGENT,
    "app/prompt.md": "Add a cart.\n",
    "app/.gitignore": "/*.pub\n/*.asc\n/history\n",
    "ralph/Makefile": APP["Makefile"],
    "ralph/scripts/ralph/prd.json": json.dumps({"userStories": STORIES}, indent=2),
    "ralph/scripts/ralph/progress.txt": "# Progress\n\n## 2026-03-01 - US-03\n- Did it\n",
}
# `new` has not adopted gitaudit, `ralph` has a loop of its own, and `app` has had a night.
SET_UP = r"""
chmod +x bin/* opt/gitlab/embedded/bin/* app/my-agent.sh
mkdir tmp
for name in new ralph app; do
    git init -q --template= $name
    git -C $name add .
    git -C $name commit -qm 'feat: [US-03] - Story 3'
done
for host in srv/git/app srv/git/new var/lib/gitea/data/gitea-repositories/ada/app \
    data/git/repositories/ada/app var/opt/gitlab/git-data/repositories/@hashed/ab/cd/HASH; do
    git init -q --template= --bare $host.git
done
git -C new remote add origin $WORLD/srv/git/new.git
cd app
git remote add origin $WORLD/srv/git/app.git
gitaudit init
for name in ada bob forge; do
    gpg -q --batch --passphrase '' --quick-gen-key "$name <$name@example.com>" ed25519 sign 1y
    ssh-keygen -q -t ed25519 -N '' -f ~/$name && cp ~/$name.pub .
done
gpg --export --armor forge@example.com > host-key.asc
gitaudit key add developer bob bob.pub
gitaudit guard src/database.types.ts --name db-types --command 'make types' --input schema.sql
gitaudit guard vendor
touch $WORLD/night; gitaudit run || test $? = 2; rm $WORLD/night
git branch feature && git push -qu origin main
mkdir history && claude < /dev/null | tee history/7.json > history/iteration-7.json
gitaudit comment add latest/7 'Why did it stop here?'
for name in api web; do git clone -q --template= . ../$name; done
ln -s "$WORLD" ~/src
"""
# What stands in an example for something that each reader has their own of.
RUN_ID = re.compile(r"20260314-0215[\w-]*")
COMMENT_ID = re.compile(r"(?<=--reply-to )\w+")
HOST_FOLDER = re.compile(r"(?<![\w/])/(?:srv/git|data/git|var/lib/gitea|var/opt/gitlab|opt/git)")
FIXED_PORT = re.compile(r"(?<=--port )\d+")
ADDRESSES = {
    "https://github.com/web-flow.gpg": "file://$WORLD/app/host-key.asc",
    "GITAUDIT_GIT_URL@COMMIT": f"{PROJECT.as_uri()}@$COMMIT",
}
BEYOND_THE_WORLD = re.compile(r"(?<![^\s'])(?:ssh |/(?!dev/null|usr/bin/python3 )\w)|(?<!file)://")


class World:
    """Built once. `reset` puts every file back, at the same path, since keys and hooks hold it."""

    def __init__(self, folder):
        self.path, self._saved = folder / "w", folder / "saved"
        self.home = self.path / "home"
        self.home.mkdir(parents=True)
        path = [str(self.path / "bin"), str(Path(sys.executable).parent), os.defpath]
        self.env = isolated_environment(self.home) | {
            "PATH": os.pathsep.join(path),
            "WORLD": str(self.path),
            "TMPDIR": str(self.path / "tmp"),
            "GIT_EDITOR": "echo Message >",
        }
        shutil.copy(PROJECT / "tests/data/agents/codex/complete.jsonl", self.path / "codex.jsonl")
        for name, text in (FILES | STAND_INS | {f"bin/{name}": AGENT for name in PROGRAMS}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.shell(SET_UP, ".")
        self._run = json.loads(self.shell("gitaudit runs --json"))["runs"][0]["id"]
        self._comment = json.loads(self.shell("gitaudit comment list --json"))["comments"][0]["id"]
        stop_gpg_agents(self.home)
        _copy(self.path, self._saved)
        self._untouched = {name: _state(self.path / name) for name in os.listdir(self.path)}

    def reset(self):
        stop_gpg_agents(self.home)
        for folder in self.path.iterdir():
            if _state(folder) != self._untouched.get(folder.name):
                shutil.rmtree(folder)
        for name in set(self._untouched) - set(os.listdir(self.path)):
            _copy(self._saved / name, self.path / name)
            self._untouched[name] = _state(self.path / name)

    def localised(self, example):
        """The example, with this world's ids and folders."""
        script = HOST_FOLDER.sub(r"$WORLD\g<0>", example)
        for theirs, ours in ADDRESSES.items():
            script = script.replace(theirs, ours)
        assert not BEYOND_THE_WORLD.search(script), f"this would leave the test's folder:\n{script}"
        script = RUN_ID.sub(self._run, COMMENT_ID.sub(self._comment, script))
        return FIXED_PORT.sub("0", script)

    def shell(self, script, place="app", code=0, env=None):
        done = subprocess.run(
            ["bash", "-exo", "pipefail", "-c", script],
            cwd=self.path / place,
            env=self.env | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done.stdout


def _copy(source, target):
    subprocess.run(["cp", "-Rp", source, target], check=True)


def _state(folder):
    """Differs once anything in the folder has changed."""
    paths = (os.path.join(top, name) for top, _, files in os.walk(folder) for name in (".", *files))
    return {path: os.lstat(path).st_ctime_ns for path in paths}
