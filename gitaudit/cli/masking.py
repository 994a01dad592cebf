"""Keeps secrets out of what a command stores in a person's words."""

import os
from typing import Any

import click

from gitaudit.git.checkout import list_worktrees
from gitaudit.git.repo import Repo
from gitaudit.leaks.known import KnownSecrets
from gitaudit.util.secrets import mask_secrets


class StoresText(click.Command):
    """A command whose TEXT arguments arrive masked.

    While it runs, `mask_secrets` knows the ignored files' values too, for text from standard input
    or a screen.
    """

    def invoke(self, ctx: click.Context) -> Any:
        secrets_of(Repo.open())
        for name in text_parameters(self):
            if isinstance(typed := ctx.params[name], tuple):
                ctx.params[name] = tuple(map(mask_secrets, typed))
            elif typed:
                ctx.params[name] = mask_secrets(typed)
        return super().invoke(ctx)


def text_parameters(command: click.Command) -> list[str]:
    return [each.name for each in command.params if each.name and "TEXT" in (each.metavar or "")]


def secrets_of(repo: Repo) -> KnownSecrets:
    """Read the secrets of this work tree and of the main one, whose `.env` a linked one lacks."""
    secrets = KnownSecrets()
    secrets.read_ignored_files(repo)
    if repo.git_dir != repo.common_dir:
        main = next(iter(list_worktrees(repo)))
        if os.path.exists(os.path.join(main, ".git")):  # not if it is bare, or a sandbox hides it
            secrets.read_ignored_files(repo.at(main))
    return secrets
