"""Runs shell commands in the sandbox of a test's repository."""

from gitaudit.config.loop_toml import SandboxSettings
from gitaudit.sandbox.mounts import Access
from gitaudit.sandbox.process import run_process, shell
from gitaudit.sandbox.wrapper import open_sandbox


def inside(clone, commands=(), **settings):
    """Return a function that runs a command line in the sandbox that these settings give."""
    sandbox = open_sandbox(clone.open(), SandboxSettings(**settings), commands)
    assert sandbox.confines, sandbox.problem

    def sh(command, *writable, read_only=(), access=None, registry_logins=False, **options):
        access = access or Access(read_only=read_only)
        argv = sandbox.wrap(shell(command), writable, None, access, registry_logins=registry_logins)
        return run_process(argv, cwd=str(clone.path), timeout=120, **options)

    return sh


def program(path, script):
    write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path
