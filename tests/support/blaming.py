"""Runs `blame` in this process."""

import json
from contextlib import chdir

from click.testing import CliRunner

from gitaudit.cli.main import gitaudit


def said(clone, *words):
    with chdir(clone.path):
        return CliRunner().invoke(gitaudit, words, catch_exceptions=False).stdout


def blame(clone, *words):
    return json.loads(said(clone, "blame", "--json", *words))


def origins(clone, *words):
    return [(line["agent"], line["task"], line["proof"]) for line in blame(clone, *words)["lines"]]
