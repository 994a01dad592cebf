"""Helpers for runs that push to a host."""

from tests.support.loops import NO_SANDBOX, Project

SHORT_CLAIMS = f'{NO_SANDBOX}[push]\nclaim_expires = "1s"\n'
SHARED = {"push": True, "branch": "main"}


def pushed_to(host, path, **options):
    project = Project.create(path, **options)
    project.git("remote", "add", "origin", host.path)
    project.git("push", "-q", "origin", "main")
    return project


def pushes(clone, files):
    return lambda: (clone.commit(files), clone.git("push", "-q"))


def once(step, action):
    """Acts when the loop first reaches a step."""
    pending = [action]
    return lambda event: event.get("step") == step and pending and pending.pop()()
