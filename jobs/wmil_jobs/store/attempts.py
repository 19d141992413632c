"""Keep results right although Spark may run a task twice, even twice at the same time.

An attempt that Spark has killed may still finish its file, with only part of the rows. So every
attempt writes under names of its own and returns them, the driver commits only the files that it
was told of, and each job compares the rows that it found with the rows that it expected.
"""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import pyarrow as pa

from wmil.errors import FormatError
from wmil_jobs.store.storage import Location

_OWN_NAME = re.compile(r"-[0-9a-f]{12}\.\w+$")
_CORRUPT = re.compile("thrift|corrupt|checksum|page header|end of stream", re.IGNORECASE)


@dataclass(frozen=True)
class Attempt:
    """One run of a task. Make it inside the task, and return its `files` to the driver."""

    token: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    files: list[Location] = field(default_factory=list)

    def own(self, file: Location) -> Location:
        """Give this attempt its own name for a file: `a.parquet` becomes `a-<token>.parquet`."""
        stem, suffix = file.name.rsplit(".", 1)
        self.files.append(file.parent / f"{stem}-{self.token}.{suffix}")
        return self.files[-1]


def is_from_an_attempt(name: str) -> bool:
    """Tell whether a task wrote the file of this name, or was still writing it."""
    return bool(_OWN_NAME.search(name)) or name.endswith(".draft")


def discard(place: Location) -> None:
    """Delete what is no longer needed. A killed attempt that still writes there may prevent it."""
    with suppress(OSError):
        place.delete()


def expect_rows(what: str, found: int, expected: int) -> None:
    """Stop the job if rows were lost or doubled. `what` names them in the plural."""
    if found != expected:
        raise FormatError(
            f"Expected {expected:,} {what}, but found {found:,}. Nothing was published. Run "
            "again; if this recurs, delete the warehouse's folder _work, which is then made anew."
        )


def missing_file_error(file: Location) -> FormatError:
    return FormatError(
        f"The file {file} was written earlier, and is now missing. Check that all machines share "
        "the output path and that nothing else deletes from it, then run again."
    )


def is_unreadable(error: Exception) -> bool:
    """Tell whether Arrow failed on a file's content, and not on reaching it."""
    return isinstance(error, pa.ArrowInvalid) or bool(_CORRUPT.search(str(error)))


@contextmanager
def must_exist(file: Location) -> Iterator[None]:
    """Explain the failure to open or to read a file that wmil has written."""
    try:
        yield
    except FileNotFoundError as error:
        raise missing_file_error(file) from error
    except (pa.ArrowInvalid, OSError) as error:
        if not is_unreadable(error):
            raise
        raise FormatError(
            f"The file {file} is damaged. `wmil run --verify` makes it again."
        ) from error
