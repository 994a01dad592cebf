"""Stands in for `gpg --status-fd=2 -bsau KEY` when git signs with an agent's OpenPGP key.

KEY is the path of the private key. A run therefore needs no gpg-agent, which could hang in
pinentry, outlive the loop, or sign for whoever can reach its socket.
"""

import sys

from pysequoia import SignatureMode, Tsk, sign

from gitaudit.git.repo import GitError


def detached_signature(key_file: str, payload: bytes) -> bytes:
    """Sign `payload` with a private key file, and return the armoured signature."""
    try:
        return sign(Tsk.from_file(key_file).signer(), payload, mode=SignatureMode.DETACHED)
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise GitError(f"{key_file} cannot sign: {cause}", "Run `gitaudit doctor`.") from None


def main() -> None:
    try:
        sys.stdout.buffer.write(detached_signature(sys.argv[-1], sys.stdin.buffer.read()))
    except GitError as error:
        sys.exit(error.message)
    sys.stderr.write("\n[GNUPG:] SIG_CREATED \n")  # what git looks for


if __name__ == "__main__":
    main()
