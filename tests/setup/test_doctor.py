import shutil
import time

import pytest

from gitaudit.setup.doctor import examine
from gitaudit.setup.hooks.install import install_hooks
from gitaudit.signing.key_store import keys_folder
from tests.support.hooked import write_script
from tests.support.keys import adopt, openpgp_key, ssh_key


@pytest.fixture
def clone(clone):
    adopt(clone, {".gitaudit/loop.toml": '[sandbox]\nprefix = ["nice"]\n'})
    install_hooks(clone.open())
    return clone


def troubles(clone):
    return {topic: found for topic, found in examine(clone.open()) if found.state != "ok"}


def test_a_sound_clone_passes_and_shows_the_way_into_the_sandbox(clone):
    assert troubles(clone) == {}
    said = clone.gitaudit("doctor").stdout
    assert "you sign as maintainer" in said
    assert "gitaudit doctor --shell" in said
    assert clone.gitaudit("doctor", "--shell", input="echo $((6 * 7))").stdout == "42\n"


def test_a_server_that_holds_only_an_agents_key_has_no_fault(clone, tmp_path):
    server = clone.clone_to(tmp_path / "server")
    install_hooks(server.open())
    assert {topic: found.state for topic, found in troubles(server).items()} == {
        "signing": "warning"
    }
    shutil.rmtree(keys_folder())
    assert troubles(server)["signing"].state == "fault"


def overwrite_hook(clone):
    write_script(clone.path / ".git/hooks/pre-push", "true")


def move_python(clone):
    hook = clone.read(".git/hooks/pre-push")
    clone.write({".git/hooks/pre-push": hook.replace("\npython=", "\npython=/gone")})


def git_config(*setting):
    return lambda clone: clone.git("config", *setting)


def commit(files):
    return lambda clone: clone.commit(files)


@pytest.mark.parametrize(
    ("damage", "topic", "hint"),
    [
        (overwrite_hook, "hooks", "gitaudit install-hooks"),
        (move_python, "hooks", "gitaudit install-hooks"),
        (git_config("core.hooksPath", ".husky/_"), "hooks", "gitaudit install-hooks"),
        (git_config("--unset", "merge.gitaudit-log.driver"), "merge driver", "install-hooks"),
        (commit({".gitaudit/config.toml": '[log]\npath = "a.md"'}), "merge driver", "install-"),
        (git_config("commit.gpgSign", "false"), "signing", "commit.gpgSign true"),
        (git_config("user.signingKey", "/gone"), "signing", "user.signingKey"),
        (lambda clone: ssh_key("stranger").configure(clone), "signing", "gitaudit key make"),
        (commit({".gitaudit/keys/developer/x.pub": "nonsense"}), "keys", ".gitaudit/keys"),
    ],
)
def test_each_fault_is_found_alone_with_its_fix(clone, damage, topic, hint):
    damage(clone)
    found = troubles(clone)
    assert list(found) == [topic]
    assert found[topic].state == "fault"
    assert hint in found[topic].hint


def test_a_broken_config_is_one_fault(clone):
    clone.commit({".gitaudit/config.toml": "format = "})
    checks = clone.json("doctor", code=1)["checks"]
    assert [check["topic"] for check in checks if check["state"] == "fault"] == ["policy"]


def test_a_key_that_will_soon_expire(clone):
    clone.commit(openpgp_key("ada", expires="10d", created=time.time() - 60).file("developer"))
    found = troubles(clone)["keys"]
    assert "expires in 10 days" in found.message
    assert "gitaudit key renew ada" in found.hint


def test_a_hosts_retired_key_is_never_to_be_renewed(clone):
    retired = openpgp_key("github", expires="1d", created=time.time() - 10 * 86_400)
    clone.commit(ssh_key("ada").file("maintainer") | retired.file("forge"))
    assert "key add forge" in troubles(clone)["keys"].hint
    clone.commit(ssh_key("github-now").file("forge"))
    assert "keys" not in troubles(clone)


def test_on_a_host(clone, host):
    clone.git("push", host.path, "main")
    assert troubles(host)["hooks"].state == "fault"
    install_hooks(host.open(), warn=True)
    assert "--warn" in troubles(host)["hooks"].message
    install_hooks(host.open())
    assert troubles(host) == {}
