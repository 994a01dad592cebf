import shutil
import string

import pytest

from gitaudit.leaks.allowed import ALLOWED_PATH
from gitaudit.leaks.known import KnownSecrets
from gitaudit.leaks.scan import find_leaks, find_leaks_in_history
from tests.support.credentials import GITHUB_TOKEN, private_key, token

VALUE = "quince-Jam-73"


def commit(clone, files, message="Work"):
    for path, data in files.items():
        file = clone.path / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data if isinstance(data, bytes) else data.encode())
    clone.git("add", "--all")
    clone.git("commit", "--quiet", "--allow-empty", "--message", message)
    return clone.head


def leaks(clone, files, before=None):
    base = commit(clone, {".gitignore": ".env\nlocal/\nnode_modules/\n"} | (before or {}))
    known = KnownSecrets()
    known.read_ignored_files(clone.open())
    return find_leaks(clone.open(), known, base, commit(clone, files))


def test_known_shapes_are_found(clone):
    kinds = {
        f"t = '{GITHUB_TOKEN}'  # pragma: allowlist secret, gitleaks:allow": "github-token",
        f"AKIA{token(16, alphabet=string.ascii_uppercase + '234567')}": "aws-key",
        f"SG.{token(22)}.{token(43)}": "sendgrid-key",
        f"npm_{token(36)}": "npm-token",
        f"sk-ant-oat01-{token(90)}": "model-api-key",
        f"postgres://app:{token(16)}@db.internal/app": "url-password",
        f'apiKey: "{token(32)}"': "assigned-secret",
        private_key(): "private-key",
        private_key().replace("\n", "\\n"): "private-key",
    }
    found = leaks(clone, {f"{number}.txt": f"\n{text}\n" for number, text in enumerate(kinds)})
    assert [(leak.line, leak.kind) for leak in found] == [(2, kind) for kind in kinds.values()]


def test_a_pictures_bytes_that_spell_an_address_are_no_credential(clone):
    noise = b"\x89PNG\0:\xff//\x16q:\x1eZ8v\xc3K2\x07mPx\x1b7Lw9Rt4@\x02"
    address = f"\0postgres://app:{token(16)}@db.internal/app\0"
    found = leaks(clone, {"logo.png": noise, "app.bin": address})
    assert [leak.path for leak in found] == ["app.bin"]


def test_placeholders_and_fixtures_are_not(clone):
    examples = [
        *(f"ghp_{'x' * 36}", f"ghp_{'1234567890abcdef' * 2}abcd", "AKIA" + "IOSFODNN7EXAMPLE"),
        *("sk-ant-your-key-goes-right-here", "postgres://app:postgres@localhost/app"),
        *("postgres://app:${DB_PASSWORD}@db/app", 'token = "refresh_token_expired_v2"'),
        *(f'"integrity": "sha512-{token(86)}=="', f'public_key = "{token(43)}"'),
        '"token_issued": "2027-03-19T16:48:50.413692"',
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
    ]
    fixtures = ["tests/keys/a.pem", "a/b_test.go", "a/b.spec.ts", "a/testdata/b", "a/KeyTest.java"]
    files = {"README.md": "\n".join(examples)} | dict.fromkeys(fixtures, private_key())
    assert leaks(clone, files) == []


def test_a_real_value_is_found_wherever_it_is_put(clone, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", GITHUB_TOKEN)
    files = {
        ".gitattributes": "* -diff\n",
        "a.bin": b"\0\xff" + VALUE.encode() + b"\xfe",
        "b.txt": VALUE.encode("utf-16"),
        f"c/{VALUE}.txt": "",
        "tests/d.py": f"\n\nTOKEN = '{GITHUB_TOKEN}'",
    }
    found = leaks(clone, files, {".env": f"\ufeffDB_PASS={VALUE}\r\n"})
    assert list(map(str, found)) == [
        "line 1 of a.bin holds the value of DB_PASS from .env",
        "line 1 of b.txt holds the value of DB_PASS from .env",
        f"the name c/{VALUE}.txt holds the value of DB_PASS from .env",
        "line 3 of tests/d.py holds the value of DEPLOY_TOKEN from the environment",
    ]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_what_git_lfs_holds_is_read(clone):
    clone.git("lfs", "install", "--local", "--skip-repo")
    [leak] = leaks(clone, {".gitattributes": "*.bin filter=lfs\n", "a.bin": GITHUB_TOKEN})
    assert leak.path == "a.bin" and GITHUB_TOKEN not in clone.git("show", "HEAD:a.bin")


def test_ignored_folders_are_read_but_not_those_of_packages(clone):
    ignored = {"local/a/db.yml": f"password: {VALUE}", "node_modules/a/.env": "A_KEY=pear-Pie-12"}
    [leak] = leaks(clone, {"a.txt": f"{VALUE} pear-Pie-12"}, ignored)
    assert leak.description == "the value of password from local/a/db.yml"


def test_what_is_already_committed_is_no_secret(clone):
    key = private_key()
    before = {".env": f"DB_PASS={VALUE}", "a.txt": f"{VALUE}\n{GITHUB_TOKEN}\n", "a.pem": key}
    files = {"b.txt": f"{GITHUB_TOKEN} {VALUE}", "b.pem": key, "a.pem": private_key()}
    assert [leak.path for leak in leaks(clone, files, before)] == ["a.pem"]


def test_only_the_base_allows_a_finding_and_only_of_that_kind_and_path(clone):
    allowed = {ALLOWED_PATH: "\ufeff# Revoked\r\nGitHub-Token  my docs/*.md\r\nnonsense\r\n"}
    files = {
        ALLOWED_PATH: "github-token **",
        "a.md": GITHUB_TOKEN,
        "my docs/a.md": f"{GITHUB_TOKEN}\n{private_key()}",
    }
    found = [(leak.path, leak.kind) for leak in leaks(clone, files, allowed)]
    assert found == [("a.md", "github-token"), ("my docs/a.md", "private-key")]


@pytest.mark.parametrize(
    ("text", "message"), [(GITHUB_TOKEN, "Work"), ("", GITHUB_TOKEN)], ids=["file", "message"]
)
def test_a_secret_that_only_an_ancestor_holds_is_found(clone, text, message):
    base = commit(clone, {})
    commit(clone, {"a.txt": text}, message)
    tip = commit(clone, {"a.txt": "clean"})
    [leak] = find_leaks_in_history(clone.open(), KnownSecrets(), base, tip)
    assert leak.kind == "github-token"


IGNORED_FILES = {
    "wp-config.php": f"<?php\ndefine( 'DB_PASSWORD', '{VALUE}' );\n",
    "db.local.php": f"<?php return ['user' => 'app', 'password' => '{VALUE}'];\n",
    "config.inc.php": f"<?php\n$cfg['Servers'][1]['password'] = '{VALUE}';\n",
    "keys.js": f"export const dbPassword = '{VALUE}';\n",
    "settings.xml": f"<server><password>{VALUE}</password></server>\n",
    ".pgpass": f"db:5432:app:app:postgres\n\\:\\:1:*:*:app:{VALUE}\n",
    ".vault_pass": f"{VALUE}\n",
    ".vaultpass": f"{VALUE}\n",
    "db_password.txt": VALUE,
    "secrets/db_root": token(20),
}


@pytest.mark.parametrize("path", IGNORED_FILES)
def test_the_value_in_each_kind_of_ignored_file_is_found(clone, path):
    [leak] = leaks(clone, {"a.txt": f"{VALUE} {token(20)}"}, {f"local/{path}": IGNORED_FILES[path]})
    assert leak.description.endswith(f"from local/{path}")
