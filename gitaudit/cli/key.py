"""`gitaudit key`."""

import os
import re
import time

import click

from gitaudit.cli.masking import StoresText
from gitaudit.cli.options import json_option
from gitaudit.commits.create import Refused
from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.setup.keys import changes
from gitaudit.setup.keys.changes import find_key, head_keyring, key_name, landed_keyring
from gitaudit.setup.keys.git_config import trust_policy_keys
from gitaudit.setup.keys.local_keys import (
    NamedKey,
    find_or_make_agent_key,
    find_or_make_user_key,
    local_fingerprints,
    use_enrolled_key,
)
from gitaudit.signing.keyring import MAX_KEY_FILE_BYTES
from gitaudit.signing.public_keys import KeyBundle, read_public_keys
from gitaudit.signing.renewal import parse_lifetime
from gitaudit.signing.renewal import renew as renew_key
from gitaudit.util.errors import GitauditError
from gitaudit.util.text import counted, listed, one_line
from gitaudit.views import keys as view
from gitaudit.views.output import say

_LIFETIME = "How long it lasts: 90d, 6m, 2y or never."


@click.group("key")
def command() -> None:
    """Make, add, list, renew, retire and revoke keys.

    Each change is one commit, signed by a maintainer. It takes effect once it is on the default
    branch.

    \b
    Example:
      gitaudit key make
      gitaudit key add developer ada ada.pub
      gitaudit key list
    """


@command.command()
@click.option("--agent", metavar="NAME", help="Make a key for this agent, not for you.")
@click.option("--ssh", is_flag=True, help="Make the agent's key an SSH key, not an OpenPGP one.")
@click.option("--expires", metavar="TIME", help=f"For an agent's OpenPGP key. {_LIFETIME}")
@click.option("--new", is_flag=True, help="Make a new key even if this machine has one.")
def make(agent: str | None, ssh: bool, expires: str | None, new: bool) -> None:
    """Make a key for yourself or an agent, or find the one that this machine has.

    Without --agent, it also sets this clone to sign with your key. If you are a maintainer, it
    enrols the key; otherwise it prints the command that a maintainer runs.

    \b
    Example:
      gitaudit key make
      gitaudit key make --agent codex --expires 1y
    """
    repo = _open_clone()
    keyring = landed_keyring(repo)
    agent = None if agent is None else key_name(agent)
    if expires and (ssh or not agent):
        raise GitauditError("only an agent's OpenPGP key can expire", "Drop --expires.")
    me = use_enrolled_key(repo, keyring)
    if agent:
        kind = "ssh" if ssh else "openpgp" if expires else None
        lifetime = parse_lifetime(expires or "never")
        committer = config.committer(repo)
        email = committer.email if committer else None
        named_key = find_or_make_agent_key(
            keyring, agent, kind, expires=lifetime, new=new or bool(expires), email=email
        )
        _enrol(repo, "agent", named_key, as_maintainer=bool(me and me.role == "maintainer"))
        return
    named_key, use_for_signing = find_or_make_user_key(
        repo, keyring, view.passphrase_prompt(), new=new
    )
    # The old key signs the commit that enrols its successor.
    role = me.role if me else "developer"
    _enrol(repo, role, named_key, as_maintainer=role == "maintainer")
    use_for_signing()
    trust_policy_keys(repo, landed_keyring(repo))
    view.show_own_key(named_key)


@command.command()
@click.argument(
    "role", type=click.Choice(["maintainer", "developer", "agent", "forge"], case_sensitive=False)
)
@click.argument("name")
@click.argument("key", metavar="KEY", nargs=-1, required=True, type=click.Path())
@click.option(
    "--and", "more", metavar="NAME KEY", nargs=2, multiple=True, help="Another key for this role."
)
def add(role: str, name: str, key: tuple[str, ...], more: tuple[tuple[str, str], ...]) -> None:
    """Enrol a public key, or change its role.

    KEY is a file, - for standard input, or the text that `gitaudit key make` printed.

    \b
    Example:
      gitaudit key add developer ada ada.pub
      gpg --export --armor ada@example.com | gitaudit key add maintainer ada -
    """
    given = [(name, " ".join(key)), *more]
    offered = {key_name(holder): _read_key(typed, role) for holder, typed in given}
    if len(offered) < len(given):
        raise GitauditError("two of those keys have one name", "Give each its own.")
    _add(_open_clone(), role, offered)


def _read_key(typed: str, role: str) -> KeyBundle:
    if re.match(r"openpgp:|\S+ AAAA|-----BEGIN", typed):
        return read_public_keys(os.fsencode(typed), "that key")
    with click.open_file(typed, "rb") as file:
        source = "standard input" if typed == "-" else typed
        offered = read_public_keys(file.read(MAX_KEY_FILE_BYTES + 1), source)
    return offered if role == "agent" else changes.without_agents_keys(offered)


@command.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """List the keys in this branch's policy.

    \b
    Example:
      gitaudit key list
    """
    repo = Repo.open()
    view.show_keys(head_keyring(repo), local_fingerprints(repo), time.time(), as_json)


@command.command()
@click.argument("name")
@click.option("--expires", metavar="TIME", default="2y", show_default=True, help=_LIFETIME)
def renew(name: str, expires: str) -> None:
    """Extend an OpenPGP key's expiry date. Run this on the machine that has the private key.

    \b
    Example:
      gitaudit key renew ada --expires 1y
    """
    repo = _open_clone()
    keyring = head_keyring(repo)
    key = find_key(keyring, name)
    if key.role == "revoked":
        raise GitauditError(f"{key.name} is revoked", "Run `gitaudit key make --new`.")
    named_key = NamedKey(key.name, renew_key(repo, key, parse_lifetime(expires)), None)
    say(f"Renewed {key.name}: {view.expiry(named_key.public.keys[0].expires, time.time())}.")
    me = use_enrolled_key(repo, keyring)
    try:
        _enrol(repo, key.role, named_key, as_maintainer=bool(me and me.role == "maintainer"))
    except Refused:  # an expired maintainer may enrol their own renewal only if no other can
        view.show_request([named_key], key.role, keyring)


@command.command()
@click.argument("name")
def retire(name: str) -> None:
    """Remove a key. The commits that it signed stay valid.

    Fetch first: on unmerged branches, that holds only for the commits which this clone has.

    \b
    Example:
      gitaudit key retire ada
    """
    repo = _open_clone()
    key = find_key(head_keyring(repo), name)
    commit, work = changes.retire_key(repo, key)
    view.show_change(f"Retired {key.name}", commit)
    if work.commits:
        refs = one_line(listed(work.refs), 300)
        say(f"Still good: its {counted(len(work.commits), 'unmerged commit')}, on {refs}.")
        if key.role == "agent":
            say("Land such work with a merge commit: a squash or a rebase would be refused.")


@command.command(cls=StoresText)
@click.argument("name")
@click.option("--reason", default="", metavar="TEXT", help="The reason, for the commit message.")
def revoke(name: str, reason: str) -> None:
    """Revoke a leaked key, even a retired one. The commits that it signed become violations.

    \b
    Example:
      gitaudit key revoke ada --reason 'laptop stolen'
    """
    key, commit = changes.revoke_key(_open_clone(), name, reason.strip())
    if commit:
        view.show_change(f"Revoked {key.name}", commit)
        say("`gitaudit verify` lists the commits that it signed.")
    else:
        say(f"Nothing to do: {key.name} is revoked already.")


@command.command()
def sync() -> None:
    """Make the policy's keys known to `git log --show-signature`.

    \b
    Example:
      gitaudit key sync
    """
    repo = Repo.open()
    keyring = head_keyring(repo)
    trust_policy_keys(repo, keyring)
    known = sum(key.role != "revoked" for key in keyring.keys)
    say(f"`git log --show-signature` knows the policy's {counted(known, 'key')} in this clone.")


def _open_clone() -> Repo:
    """Open the current repository; refuse a bare one."""
    return Repo.open(Repo.open().root)


def _enrol(repo: Repo, role: str, named_key: NamedKey, *, as_maintainer: bool) -> None:
    if named_key.listed:
        view.show_enrolled(named_key.listed)
    elif as_maintainer:
        _add(repo, role, {named_key.name: named_key.public})
    else:
        view.show_request([named_key], role, landed_keyring(repo))


def _add(repo: Repo, role: str, offered: dict[str, KeyBundle]) -> None:
    if commit := changes.add_keys(repo, role, offered):
        fingerprints = [each for bundle in offered.values() for each in bundle.fingerprints]
        view.show_change(f"Enrolled {', '.join(offered)} as {role}", commit, fingerprints)
        return
    for bundle in offered.values():
        view.show_enrolled(find_key(head_keyring(repo), bundle.fingerprints[0]))
