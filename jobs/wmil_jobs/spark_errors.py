"""Shorten what Spark and the JVM raise to the words that tell a user what went wrong."""

import re

from wmil.core.uris import hide_secrets

_MOST_CHARACTERS = 600
# py4j's first line only names the call that failed.
_NOISE = re.compile(r"^An error occurred .*|^\tat .*| ?SQLSTATE: \w+|; line \d+ pos \d+", re.M)


def gist(error: BaseException, lines: int = 1) -> str:
    """Return the first lines of an error's own message as one, without secrets or a full stop."""
    if "DirectByteBuffer.<init>(long, int) not available" in str(error):
        return "The Arrow of Spark 3.5 does not work on Java 21. Point JAVA_HOME to Java 17"
    stripped = (line.strip(": \t") for line in _NOISE.sub("", str(error)).splitlines())
    said = [line for line in stripped if line]
    # A Python task's error is at the end of its trace, and the JVM's at the start.
    chosen = said[-1:] if type(error).__name__ == "PythonException" else said[:lines]
    return hide_secrets(" ".join(chosen))[:_MOST_CHARACTERS].rstrip(".;")


def unforeseen(error: BaseException) -> str:
    """Describe in a line an error for which wmil has no remedy."""
    return f"{type(error).__name__}: {gist(error, lines=2)}."
