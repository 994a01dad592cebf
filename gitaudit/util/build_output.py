"""Recognises the files and folders that a build or a package manager makes."""

import os

# People give these names to folders of their own too.
_EVERYDAY_NAMES = frozenset(
    {"build", "dist", "out", "target", "obj", "coverage", "test-results", "vendor", "deps"}
)
_BUILD_FOLDERS = frozenset(
    {
        *("_build", "htmlcov", ".cache"),
        *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit"),
        *(".angular", ".astro", ".turbo", ".parcel-cache", ".vite", ".nyc_output", ".docusaurus"),
        *("storybook-static", "playwright-report", "Pods"),
        *("__pycache__", ".venv", ".tox", ".nox", ".eggs", ".hypothesis", ".pixi", ".gradle"),
        *(".build", "DerivedData", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache"),
    }
)
# Caches, virtualenvs, conda environments and CMake's folders can have any name.
_BUILD_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt")
_BUILD_SUFFIXES = (".pyc", ".o", ".class", ".tsbuildinfo", ".egg-info", ".coverage", ".eslintcache")


def is_build_output(root: str, path: str) -> bool:
    """Return whether the file or folder `path` is known to be a build's or a package manager's."""
    return is_surely_build_output(root, path) or is_named_like_a_build(root, path)


def is_named_like_a_build(root: str, path: str) -> bool:
    """Return whether `path` is a folder such as `build`, which in a project is a build's."""
    return os.path.basename(path) in _EVERYDAY_NAMES and os.path.isdir(os.path.join(root, path))


def is_surely_build_output(root: str, path: str) -> bool:
    """Return whether `path` is a build's wherever it lies, even among a person's notes."""
    if path.endswith(_BUILD_SUFFIXES):
        return True
    folder = os.path.join(root, path)
    return os.path.isdir(folder) and (
        os.path.basename(path) in _BUILD_FOLDERS
        or any(os.path.lexists(os.path.join(folder, marker)) for marker in _BUILD_MARKERS)
    )
