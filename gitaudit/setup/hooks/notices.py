"""What someone who has just installed the hooks must know about how far they reach."""

from gitaudit.gate.policy import policy_at
from gitaudit.git.graph import default_branch
from gitaudit.git.repo import Repo
from gitaudit.setup.hooks import gitolite
from gitaudit.setup.hooks.host_options import read_options
from gitaudit.setup.hooks.hosts import detect_host
from gitaudit.util.errors import GitauditError

RULES_OFF = "signature, iteration-record, protected-path and policy-change are off"


def notices(repo: Repo) -> list[str]:
    if not repo.bare:
        return _about_keys(repo, repo.resolve("HEAD"))
    options = read_options(repo)
    _, tip = default_branch(repo)
    if tip:
        lines = _about_keys(repo, tip)
    else:
        trusted = "must hold a pinned root key" if options.root_keys else "are trusted as they come"
        lines = [
            "There is no branch here yet. The first push sets the baseline: history before "
            f"the commit that adopts gitaudit is not judged, and the first keys {trusted}."
            + ("" if options.root_keys else " To pin one, add --root-key FINGERPRINT.")
        ]
    if options.warn:
        lines.append("Violations are reported but accepted. To refuse, run this without --warn.")
    if detect_host(repo) == "gitolite" and not gitolite.listed_shim(repo):
        lines.append(f"{gitolite.UNLISTED}. {gitolite.LIST_IT}")
    return lines


def _about_keys(repo: Repo, revision: str | None) -> list[str]:
    try:
        policy = policy_at(repo, revision)
    except GitauditError as error:
        return [f"The policy cannot be read: {error.message}. Run `gitaudit doctor`."]
    if policy.keyring:
        return []
    return [
        f"The policy has no keys, so {RULES_OFF}. "
        f"{policy.config.log.path} is guarded. `gitaudit init`, in a clone, turns the rest on."
    ]
