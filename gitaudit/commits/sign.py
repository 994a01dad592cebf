"""Signs an iteration's commit."""

from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing, commit_tree


def signed_commit(repo: Repo, tree: str, parent: str, message: str, signing: Signing) -> str:
    """An agent's OpenPGP key is used in this process: git would start a Python to do the same."""
    settings = dict(setting.partition("=")[::2] for setting in signing.settings)
    if settings.get("gpg.format") != "openpgp":
        return commit_tree(repo, tree, [parent], message, signing)
    from gitaudit.signing.sign_program import detached_signature

    making = ("commit-tree", "--no-gpg-sign", "-p", parent, tree)
    unsigned = repo.objects.read(repo.text(*making, input=message.encode(), env=signing.env))
    assert unsigned
    signature = detached_signature(settings["user.signingKey"], unsigned.data)
    name = b"gpgsig-sha256" if len(parent) == 64 else b"gpgsig"
    header = b"\n%b %b\n\n" % (name, signature.strip().replace(b"\n", b"\n "))
    signed = unsigned.data.replace(b"\n\n", header, 1)
    return repo.text("hash-object", "-t", "commit", "-w", "--stdin", input=signed)
