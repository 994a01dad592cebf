"""Stands in for `gpg --status-fd=2 -bsau KEY` when git signs with an agent's OpenPGP key.

So a night's run needs no gpg-agent: none to hang in pinentry, to outlive the loop, or to sign for
whoever can reach its socket. KEY is the path of the private key.
"""

import sys

from pysequoia import SignatureMode, Tsk, sign


def main() -> None:
    try:
        signer = Tsk.from_file(sys.argv[-1]).signer()
        signature = sign(signer, sys.stdin.buffer.read(), mode=SignatureMode.DETACHED)
    except RuntimeError as error:
        sys.exit(f"{sys.argv[-1]}: {str(error).splitlines()[0]}")
    sys.stdout.buffer.write(signature)
    sys.stderr.write("\n[GNUPG:] SIG_CREATED \n")  # what git looks for


if __name__ == "__main__":
    main()
