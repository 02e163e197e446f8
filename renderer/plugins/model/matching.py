"""The hosts and paths that a rule matches, as sets that can be ranked and compared.

Any two host patterns are either apart, or one holds the other. So are any two paths. Routing builds on that.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple


class Hosts(NamedTuple):
    """A name, the names one label below it (Ingress), all names below it (Gateway API), or every host."""

    name: str
    reach: Literal["exact", "one label", "any depth", "all"]

    @classmethod
    def of(cls, host: str, wildcard: Literal["one label", "any depth"]) -> "Hosts":
        if host.startswith("*."):
            return cls(host[2:], wildcard)
        return cls(host, "exact" if host else "all")

    def __str__(self) -> str:
        return {"exact": self.name, "all": "*"}.get(self.reach, f"*.{self.name}")

    def wider(self) -> Iterator["Hosts"]:
        """The other patterns that hold all of this one, and so rank below it."""
        if self.reach == "all":
            return
        labels = self.name.split(".")
        if self.reach == "exact":
            yield Hosts(".".join(labels[1:]), "one label")
        for start in range(self.reach != "one label", len(labels)):
            yield Hosts(".".join(labels[start:]), "any depth")
        yield ALL_HOSTS

    def covers(self, other: "Hosts") -> bool:
        """Whether this matches every host that the other does."""
        return self == other or self in other.wider()


class Paths(NamedTuple):
    """One path, or all that begin with its elements. Such a prefix has no final slash, so the root is empty.

    A `partial` prefix is a plain string, which may end within an element: `/a` then holds `/ab`.

    A `fallback` gets only what no other rule takes, and so stands outside the ranking. It matches in any case, and
    either whole elements or any text that begins with it.
    """

    path: str
    exact: bool
    fallback: Literal["", "elements", "text"] = ""
    partial: bool = False

    @classmethod
    def starting_with(cls, text: str) -> "Paths":
        """All paths that begin with this string."""
        return ALL_PATHS if text == "/" else cls(text, exact=False, partial=True)

    @classmethod
    def of(cls, path: str, *, exact: bool) -> "Paths":
        return cls(path if exact else path.rstrip("/"), exact)

    def __str__(self) -> str:
        return f"{self.path}**" if self.partial else self.path or "/"

    @property
    def is_all(self) -> bool:
        return not (self.path or self.exact)

    def covering(self, lengths: Iterable[int] = ()) -> Iterator["Paths"]:
        """Every pattern that holds this one, itself included. Of the partial prefixes, only those of these lengths."""
        if self.exact:
            yield self
        closed = self.path if self.partial else self.path + "/"
        yield from (Paths(self.path[:end], exact=False) for end, sign in enumerate(closed) if sign == "/")
        yield from (Paths.starting_with(self.path[:end]) for end in lengths if end <= len(self.path))

    def covers(self, other: "Paths") -> bool:
        """Whether this matches every request that the other does. If they differ, the other then ranks higher."""
        if self.exact:
            return self == other
        if self.partial:
            return other.path.startswith(self.path)
        return (other.path == self.path and not other.partial) or other.path.startswith(self.path + "/")


ALL_HOSTS = Hosts("", "all")
ALL_PATHS = Paths("", exact=False)
OTHER_PATHS = Paths("", exact=False, fallback="elements")
