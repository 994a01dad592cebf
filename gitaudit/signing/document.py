"""Signs a document that is not a commit, with the key that would sign a commit."""

import tempfile
from pathlib import Path

from gitaudit.git import config
from gitaudit.git.repo import Repo
from gitaudit.git.write import Signing
from gitaudit.signing.programs import run_program
from gitaudit.util.errors import GitauditError

_SSH_MAGIC = "U1NIU0lH"  # "SSHSIG"


def sign_document(repo: Repo, signing: Signing, namespace: str, payload: bytes) -> str:
    """Return a detached signature, as one word of base64.

    OpenPGP has no namespaces, so the payload itself must begin by saying what it is.
    """
    given = dict(setting.split("=", 1) for setting in signing.settings)

    def setting(name: str) -> str | None:
        return given.get(name) or config.get(repo, name, type="path")

    key = setting("user.signingKey")
    kind = setting("gpg.format") or "openpgp"
    if kind == "ssh" and key:
        program = setting("gpg.ssh.program") or "ssh-keygen"
        armoured = _with_ssh(repo, program, key, namespace, payload)
    elif kind == "openpgp" and "user.signingKey" in given:  # an agent's key, in a file
        from gitaudit.signing.sign_program import detached_signature

        armoured = detached_signature(given["user.signingKey"], payload)
    elif kind == "openpgp" and (key := key or repo.setting("user.email")):
        program = setting("gpg.openpgp.program") or setting("gpg.program") or "gpg"
        armoured = _signed_file(repo, payload, program, "-bsau", key)
    else:
        raise GitauditError(
            "git names no OpenPGP or SSH key to sign with", "Set one up with `gitaudit key make`."
        )
    # Leave out the armour: its first and last lines, its headers and its checksum.
    lines = armoured.decode().splitlines()
    return "".join(line for line in lines if " " not in line and not _is_checksum(line))


def with_armour(signature: str) -> bytes:
    """Return what `sign_document` returned, as gpg or ssh-keygen would have written it."""
    kind, headers = ("SSH", "") if signature.startswith(_SSH_MAGIC) else ("PGP", "\n")
    begin = f"-----BEGIN {kind} SIGNATURE-----"
    return f"{begin}\n{headers}{signature}\n-----END {kind} SIGNATURE-----\n".encode()


def _is_checksum(line: str) -> bool:
    return line.startswith("=") and len(line) == len("=ABCD")


def _with_ssh(repo: Repo, program: str, key: str, namespace: str, payload: bytes) -> bytes:
    command = (program, "-Y", "sign", "-n", namespace, "-f")
    if not key.startswith(("key::", "ssh-")):
        return _signed_file(repo, payload, *command, key)
    # ssh-agent holds the private key.
    with tempfile.NamedTemporaryFile(dir=repo.temporary_root) as public:
        Path(public.name).write_text(key.removeprefix("key::"))
        return _signed_file(repo, payload, *command, public.name)


def _signed_file(repo: Repo, payload: bytes, *command: str) -> bytes:
    """Run a program that signs a file, and return the signature that it writes beside it."""
    with tempfile.TemporaryDirectory(dir=repo.temporary_root) as folder:
        file = Path(folder, "document")
        file.write_bytes(payload)
        try:
            run_program(*command, str(file))
        except GitauditError as error:
            raise GitauditError(f"cannot sign: {error.message}", "Run `gitaudit doctor`.") from None
        return b"".join(signature.read_bytes() for signature in Path(folder).glob("document.*"))
