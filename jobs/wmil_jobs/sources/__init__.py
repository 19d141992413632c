"""Where reviews, sentence labels and pretrained models come from.

Reviews come through one interface, `Source`. `source_of` chooses the kind that the settings ask
for, and `records/` turns the records of any source into reviews and rejects.
"""

import datetime as dt
import re
from pathlib import PurePosixPath

from wmil_jobs.config import DATE_FIELD, SQL_NAME, TABLE_PREFIX, Config, sql_name
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.sources.files import DATA_SUFFIXES
from wmil_jobs.sources.source import Source
from wmil_jobs.sources.tables.table import Table
from wmil_jobs.sources.tables.table_source import TableSource
from wmil_jobs.store.storage import Location, locate

__all__ = ["Source", "address_of", "source_of", "table_at"]


def address_of(given: str, folder: str) -> str:
    """Interpret an input that a user named: files from `folder`, or a table.

    A table is written `table:NAME`. A dotted name will do, if it is no file's name.
    """
    if given.startswith(TABLE_PREFIX):
        sql_name(re.sub(r"@[\w{}-]+$", "", given.removeprefix(TABLE_PREFIX)))
        return given
    suffix = PurePosixPath(given).suffix.lower()
    is_name = SQL_NAME.fullmatch(given) and suffix and suffix not in DATA_SUFFIXES
    location = locate(given, folder)
    return TABLE_PREFIX + given if is_name and not location.exists() else location.uri


def table_at(address: str) -> Table | None:
    """Return the whole table that an address names, or None if it names files."""
    is_table = address.startswith(TABLE_PREFIX) or (Location(address) / "_delta_log").is_folder()
    return Table(address) if is_table else None


def source_of(config: Config, address: str | None = None) -> Source:
    """Return the source at `address`; by default the configured input, with all its days."""
    given = config.input
    address = address or given.address
    whole, _, rows = address.rpartition("@")
    if given.where and whole == given.address.rpartition("@")[0]:
        day = dt.date.fromisoformat(rows) if rows[:1].isdigit() else None
        return TableSource(config, Table(whole, given.where), day)
    # Looking for a Delta log costs a request, which is too much for each day of dated files.
    dated = DATE_FIELD.search(given.path)
    is_a_day = dated and address.startswith(given.path[: dated.start()])
    if not is_a_day and (table := table_at(address)):
        return TableSource(config, table)
    return FileSource(address, config.output.path)
