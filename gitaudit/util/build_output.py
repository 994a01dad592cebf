"""Recognises the files and folders that a build or a package manager makes."""

import os

_BUILD_FOLDERS = frozenset(
    {
        *("build", "dist", "out", "target", "obj", "_build", "coverage", "htmlcov", ".cache"),
        *("node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit"),
        *(".angular", ".astro", ".turbo", ".parcel-cache", ".vite", ".nyc_output", ".docusaurus"),
        *("storybook-static", "test-results", "playwright-report", "vendor", "deps", "Pods"),
        *("__pycache__", ".venv", ".tox", ".nox", ".eggs", ".hypothesis", ".pixi", ".gradle"),
        *(".build", "DerivedData", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache"),
    }
)
# Caches, virtualenvs, conda environments and CMake's folders can have any name.
_BUILD_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt")
_BUILD_SUFFIXES = (".pyc", ".o", ".class", ".tsbuildinfo", ".egg-info", ".coverage", ".eslintcache")


def is_build_output(root: str, path: str) -> bool:
    """Return whether the file or folder `path` is known to be a build's or a package manager's."""
    if path.endswith(_BUILD_SUFFIXES):
        return True
    folder = os.path.join(root, path)
    return os.path.isdir(folder) and (
        os.path.basename(path) in _BUILD_FOLDERS
        or any(os.path.lexists(os.path.join(folder, marker)) for marker in _BUILD_MARKERS)
    )
