"""Real builds in the sandbox, with toolchains installed under the test's home. None downloads."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.repos import Clone, run
from tests.support.sandboxed import inside, link, write
from tests.support.tools import NODE_MODULES, TOOLCHAINS

pytestmark = pytest.mark.real

# No package registry has these two, so they are taken from the machine, before HOME is replaced.
PYENV = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
RUSTUP = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
TOOL_VARIABLES = ("NPM_", "PNPM_", "UV_", "PIP_", "PYENV", "CARGO", "RUSTUP", "GO", "VIRTUAL_ENV")
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>a</groupId><artifactId>app</artifactId><version>1</version>
<build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>{resources}</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>{compiler}</version></plugin>
</plugins></build></project>"""
MAVEN_SETTINGS = """<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
<servers><server><id>debian</id><password>SECRET</password></server></servers>
<mirrors><mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file:///usr/share/maven-repo</url>
</mirror></mirrors></settings>"""


@pytest.fixture
def project(home, monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith(TOOL_VARIABLES)]:
        monkeypatch.delenv(name)
    return Clone.init(home / "projects/app")


@pytest.fixture
def use(monkeypatch):
    """Make these folders, and the system's, the whole of PATH."""
    return lambda *folders: monkeypatch.setenv("PATH", f"{':'.join(map(str, folders))}:/usr/bin")


def install(source, target):
    """Copy a toolchain, with hard links where they are possible."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["cp", "-alHT", source, target], capture_output=True).returncode:
        run("cp", "-aHT", "--remove-destination", source, target)
    return target


def build(project, command):
    """Return the last line that `command` prints inside, where no login is to be found."""
    done = inside(project)(command, merge_stderr=True)
    assert done.ok, done.stdout
    settings = "~/.npmrc ~/.config ~/.cargo/c* ~/.m2/*.xml"
    assert inside(project)(f"grep -rl SECRET {settings}").stdout == ""
    return done.stdout.splitlines()[-1]


@pytest.fixture
def node_project(project, home, use):
    prefix = home / "opt/node"
    install(Path(shutil.which("node")).resolve(), prefix / "bin/node")
    install(Path(shutil.which("npm")).resolve().parents[1], prefix / "lib/node_modules/npm")
    link(prefix / "bin/npm", "../lib/node_modules/npm/bin/npm-cli.js")
    package = install(NODE_MODULES / "pnpm", home / ".local/lib/node_modules/pnpm")
    link(
        home / ".local/bin/pnpm",
        package / json.loads((package / "package.json").read_text())["bin"]["pnpm"],
    )
    use(prefix / "bin", home / ".local/bin")
    write(home / ".npmrc", "offline=true\naudit=false\n//registry.example/:_authToken=SECRET\n")
    for name in ("six", "seven"):
        manifest = json.dumps({"name": name, "version": "1.0.0"})
        project.write(
            {"package/package.json": manifest, "package/index.js": f"exports.n={len(name)}"}
        )
        project.run("tar", "czf", f"{name}.tgz", "package")
    test = "node -p \"process.execPath + ' ' + require('six').n * require('seven').n\""
    project.write({"package.json": json.dumps({"name": "app", "scripts": {"test": test}})})
    return project


@pytest.mark.parametrize("tool", ["npm", "pnpm"])
def test_node_packages_are_added_to_what_the_user_installed(node_project, home, tool):
    node_project.run(tool, "add", "--offline", "./six.tgz")
    printed = build(node_project, f"{tool} add --offline ./seven.tgz && {tool} test")
    assert printed == f"{home}/opt/node/bin/node 15"
    node_project.run(tool, "test")


def install_python(prefix):
    ignored = shutil.ignore_patterns("site-packages", "test", "__pycache__", "*.a")
    library = Path(os.__file__).parent
    shutil.copytree(library, prefix / "lib" / library.name, ignore=ignored, symlinks=True)
    install(Path(sys.executable).resolve(), prefix / "bin" / library.name)
    link(prefix / "bin/python3", library.name)
    link(prefix / "bin/python", library.name)


def test_uv_builds_with_a_python_that_is_not_on_path(project, home, use):
    use(install(TOOLCHAINS / "bin/uv", home / ".local/bin/uv").parent)
    install_python(home / "pythons/3")
    index = '[[index]]\nurl = "https://me:SECRET@packages.example/simple"\n'
    write(home / ".config/uv/uv.toml", f"offline = true\n{index}")
    project.run("uv", "init", "--bare", "--python", home / "pythons/3/bin/python")
    project.run("uv", "sync", "--python", home / "pythons/3/bin/python")
    command = "uv init --lib library && uv add ./library && "
    command += "uv run python -c 'import library, os; print(os.__file__)'"
    assert build(project, command).startswith(f"{home}/pythons/3/lib")


@pytest.mark.skipif(not PYENV.is_dir(), reason="pyenv is not installed")
def test_pyenv_finds_its_python_and_uv_uses_it(project, home, use):
    root = home / ".pyenv"
    for name in ("bin", "libexec", "pyenv.d"):
        install(PYENV / name, root / name)
    install_python(root / "versions/mine")
    use(root / "shims", root / "bin", install(TOOLCHAINS / "bin/uv", home / ".local/bin/uv").parent)
    run("pyenv", "rehash")
    run("pyenv", "global", "mine")
    command = "python -m venv --without-pip a && uv venv --offline b && "
    command += "cat a/*.cfg b/*.cfg | grep -c ^home.*mine"
    assert build(project, command) == "2"


@pytest.mark.skipif(not RUSTUP.is_dir(), reason="rustup is not installed")
def test_cargo_builds_and_tests_through_rustup(project, home, use):
    toolchain = next(RUSTUP.glob("toolchains/stable-*"))
    for name in ("bin", "lib"):
        install(toolchain / name, home / ".rustup/toolchains" / toolchain.name / name)
    write(home / ".rustup/settings.toml", f'version = "12"\ndefault_toolchain = "{toolchain.name}"')
    (home / ".rustup/update-hashes").mkdir()
    install(shutil.which("rustup"), home / ".cargo/bin/rustup")
    for name in ("cargo", "rustc", "rustdoc"):
        link(home / ".cargo/bin" / name, "rustup")
    use(home / ".cargo/bin")
    write(home / ".cargo/credentials.toml", '[registry]\ntoken = "SECRET"\n')
    config = '[registry]\ntoken = "SECRET"\n[net]\noffline = true\n[alias]\nmine = "run -q"\n'
    write(home / ".cargo/config.toml", config)
    command = (
        "cargo init && cargo new --lib part && cargo add --path part && cargo test && cargo mine"
    )
    assert build(project, command) == "Hello, world!"


def test_go_builds_with_the_users_settings(project, home, use):
    link(home / ".local/bin/go", install(TOOLCHAINS / "go", home / "opt/go") / "bin/go")
    use(home / ".local/bin")
    write(home / ".config/go/env", "GOPROXY=https://me:SECRET@go.example\nCGO_ENABLED=0\n")
    project.write(
        {
            "go.mod": "module app\nrequire part v0.0.0\nreplace part => ./part\n",
            "main.go": 'package main\nimport "part"\nfunc main() { println(part.N) }\n',
            "part/go.mod": "module part\n",
            "part/part.go": "package part\nconst N = 42\n",
        }
    )
    assert (
        build(project, "go build && echo $(./app 2>&1) $(go env GOPROXY)")
        == "42 https://go.example"
    )


def debians_version(plugin):
    package = f"libmaven-{plugin}-plugin-java"
    return run("dpkg-query", "-Wf", "${source:Upstream-Version}", package).stdout


def test_maven_builds_with_the_users_mirror(project, home, use, monkeypatch):
    use(install("/usr/share/maven", home / "opt/maven") / "bin")
    for jar in (home / "opt/maven").glob("*/*.jar"):  # Debian's are relative links
        if jar.is_symlink():
            target = Path("/usr/share/maven", jar.relative_to(home / "opt/maven")).resolve()
            jar.unlink()
            jar.symlink_to(target)
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={home}")  # Java does not go by HOME
    write(home / ".m2/settings.xml", MAVEN_SETTINGS)
    versions = {name: debians_version(name) for name in ("resources", "compiler")}
    source = 'class App { public static void main(String[] a) { System.out.print("\\n42"); } }'
    project.write({"pom.xml": POM.format(**versions), "src/main/java/App.java": source})
    command = "mvn -q -B compile -Dmaven.compiler.release=11 && java -cp target/classes App"
    assert build(project, command) == "42"
    assert not list((home / ".m2/repository").iterdir())
