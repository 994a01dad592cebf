"""Reads the successive versions of a file that is appended to, without git unpacking each.

Only the last version of a growing stretch is read. The earlier ones are cut from it, and a cut
counts only if it hashes to the version's own id.
"""

import hashlib
from collections.abc import Generator, Mapping

from gitaudit.git.objects import object_sizes, read_objects
from gitaudit.git.repo import MAX_BLOB_BYTES, Repo

Versions = Mapping[str, str | None]
"""Blob ids, oldest first, each with the id of the version that it may have been appended to."""


def read_versions(
    repo: Repo, versions: Versions
) -> Generator[tuple[str, bytes | None], None, None]:
    """Yield each version of a growing file with its bytes, or with None if git must be asked.

    Only the last version of each stretch of appends is read. The earlier ones are cut from it, and
    a cut counts only if it hashes to the version's own id.
    """
    sizes = {
        blob: size for blob, size in object_sizes(repo, versions).items() if size <= MAX_BLOB_BYTES
    }
    stretches: list[list[str]] = []
    previous = None
    for blob, base in versions.items():
        if base and base == previous and base in sizes and sizes[base] < sizes.get(blob, 0):
            stretches[-1].append(blob)
        else:
            stretches.append([blob])
        previous = blob
    ends = read_objects(repo, [stretch[-1] for stretch in stretches if stretch[-1] in sizes])
    for *earlier, last in stretches:
        whole = next(ends).data if last in sizes else None
        for blob in earlier:
            cut = (whole or b"")[: sizes[blob]]
            yield blob, cut if _is_blob(cut, blob) else None
        yield last, whole


def _is_blob(data: bytes, blob: str) -> bool:
    digest = (hashlib.sha1 if len(blob) == 40 else hashlib.sha256)(b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest() == blob
