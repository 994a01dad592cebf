"""Files that a desktop leaves in any folder that it shows, and that nobody means to commit."""

_NAMES = (".ds_store", "thumbs.db", "ehthumbs.db", "desktop.ini")
_APPLE_DOUBLE = "._"  # macOS keeps a file's attributes in ._NAME where the disk cannot


def is_litter(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return name in _NAMES or name.startswith(_APPLE_DOUBLE)
