"""Answer questions about files from listings that were already made.

One request to an object store lists a thousand files, while asking about each of them takes a
thousand requests. Inside `caching()`, a `Location` therefore looks here first.
"""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property

from pyarrow import fs

_ABSENT = fs.FileInfo("", fs.FileType.NotFound)


@dataclass(frozen=True)
class _Tree:
    """Everything below one folder, by relative path, in order."""

    entries: dict[str, fs.FileInfo]

    @cached_property
    def _paths(self) -> list[str]:
        return list(self.entries)

    def below(self, folder: str) -> dict[str, fs.FileInfo]:
        if not folder:
            return self.entries
        first, end = (bisect_left(self._paths, folder + sign) for sign in "/0")  # 0 follows /
        return {path[len(folder) + 1 :]: self.entries[path] for path in self._paths[first:end]}


@dataclass
class Cache:
    """What has been listed and read, by URI."""

    contents: dict[str, bytes] = field(default_factory=dict)
    _trees: dict[str, _Tree] = field(default_factory=dict)
    _children: dict[str, dict[str, fs.FileInfo]] = field(default_factory=dict)
    infos: dict[str, fs.FileInfo] = field(default_factory=dict)

    def keep_listing(self, uri: str, entries: dict[str, fs.FileInfo], recursive: bool) -> None:
        if recursive:
            self._trees[uri] = _Tree(entries)
        else:
            self._children[uri] = entries

    def _tree_around(self, uri: str) -> tuple[_Tree | None, str]:
        folder = uri
        while folder and folder not in self._trees:
            folder = folder.rpartition("/")[0]
        return self._trees.get(folder), uri[len(folder) + 1 :]

    def listing(self, uri: str, recursive: bool) -> dict[str, fs.FileInfo] | None:
        """Return a folder's entries by relative path, or None if they are not known."""
        tree, folder = self._tree_around(uri)
        if tree:
            return {p: info for p, info in tree.below(folder).items() if recursive or "/" not in p}
        if (info := self.listed_info(uri)) and info.type != fs.FileType.Directory:
            return {}
        return None if recursive else self._children.get(uri)

    def listed_info(self, uri: str) -> fs.FileInfo | None:
        """Return what a listing said of a file or folder, or None if none covered its place."""
        parent, _, name = uri.rpartition("/")
        tree, folder = self._tree_around(parent)
        if tree:
            return tree.entries.get(f"{folder}/{name}".lstrip("/"), _ABSENT)
        return self._children[parent].get(name, _ABSENT) if parent in self._children else None

    def forget(self) -> None:
        for kept in vars(self).values():
            kept.clear()


_current: ContextVar[Cache | None] = ContextVar("cache", default=None)


def current() -> Cache:
    """Return the cache of the enclosing `caching()`, or else one that is thrown away."""
    return _current.get() or Cache()


@contextmanager
def caching() -> Iterator[Cache]:
    """Let this thread list and read nothing twice, until it writes something.

    What other processes write meanwhile goes unseen, so no Spark job may run in the block.
    """
    token = _current.set(cache := current())
    try:
        yield cache
    finally:
        _current.reset(token)
