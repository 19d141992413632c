"""`_meta/forgotten.json`: the erased reviews, which ingestion keeps out. It holds only hashes."""

import json
import re
from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ValidationError

from wmil.errors import FormatError
from wmil_jobs.sources.source import FORGOTTEN
from wmil_jobs.stages.ingest import Ingest
from wmil_jobs.store.bags import REJECTS, key_of
from wmil_jobs.store.layout import Warehouse


def is_among(hashes: Collection[int], *columns: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Tell which rows of the columns have one of these hashes."""
    return np.isin(key_of(*columns).to_numpy(), np.fromiter(hashes, np.int64))


def _cells(record: str, id_column: str | None) -> tuple[list[str], list[str]]:
    """Return what may be the id of a rejected record, and all its cells."""
    try:
        cells = {name: str(cell).strip() for name, cell in json.loads(record).items()}
        ids = [cell for name, cell in cells.items() if name == id_column]
        return [re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in ids], list(cells.values())
    except (ValueError, AttributeError):  # a broken row, in which any piece could be the id
        pieces = [piece.strip() for piece in re.split(r"""[,;\t|"'\n]|: """, record)]
        return pieces, pieces


class Forgotten(BaseModel):
    """Hashes of what was erased.

    Parameters
    ----------
    ids
        Of the ids of the user's own reviews, so that a later edit stays out too.
    elsewhere
        Of the ids that only batches of `wmil score` had, so that they are known to be erased.
    versions
        Of an id together with a text. In a batch of `wmil score`, the id may be someone else's.
    texts
        Of distinctive texts. They stand in for a derived id, which changes with the settings.
    id_column
        The name of `input.id`, as rejects show it.
    """

    ids: frozenset[int] = frozenset()
    elsewhere: frozenset[int] = frozenset()
    versions: frozenset[int] = frozenset()
    texts: frozenset[int] = frozenset()
    id_column: str | None = None

    @classmethod
    def read(cls, warehouse: Warehouse) -> Self:
        try:
            return cls.model_validate_json(warehouse.forgotten.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError:
            raise FormatError(
                f"{warehouse.forgotten} is damaged, so erased reviews would come back. Restore it "
                "from a backup, or delete it and `wmil forget` them again."
            ) from None

    def write(self, warehouse: Warehouse) -> None:
        warehouse.forgotten.write_bytes(self.model_dump_json().encode())

    def is_in_rejects(self, rejects: pa.Table, by_id: bool) -> np.ndarray:
        """Tell which rejects show a forgotten text or, with `by_id`, a forgotten id."""
        found, records = np.zeros(len(rejects), bool), rejects["record"].fill_null("").to_pylist()
        parsed = [_cells(record, self.id_column) for record in records]
        for at, hashes in enumerate([self.ids if by_id else (), self.texts]):
            lists = pa.array([each[at] for each in parsed], pa.list_(pa.string()))
            found[pc.list_parent_indices(lists).to_numpy()[is_among(hashes, lists.flatten())]] = (
                True
            )
        return found

    def for_batch(self, stage: Ingest) -> "Withholding":
        given = stage.config.input
        has_own_ids = bool(given.id and not stage.id_prefix)
        own = self.model_copy(update={"id_column": given.id})
        return Withholding(own, stage.is_scheduled, not has_own_ids)


def blank_rejects(count: int) -> pa.Table:
    """Make rejects that say nothing of their records, so that the records still add up."""
    return pa.Table.from_pylist([{"reason": FORGOTTEN}] * count, REJECTS)


class Withholding(NamedTuple):
    """The forgotten reviews, and how one batch's are compared with them."""

    forgotten: Forgotten
    by_id: bool
    by_text: bool

    def apply(self, bags: pa.Table, rejects: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Take the forgotten reviews out of the bags, and their records out of the rejects."""
        known = self.forgotten
        if not (known.ids or known.versions):
            return bags, rejects
        is_out = is_among(known.versions, bags["review_id"], bags["text"])
        is_out |= self.by_id & is_among(known.ids, bags["review_id"])
        is_out |= self.by_text & is_among(known.texts, bags["text"])
        is_shown = known.is_in_rejects(rejects, self.by_id)
        blank = blank_rejects(is_out.sum() + is_shown.sum())
        return bags.filter(~is_out), pa.concat_tables([rejects.filter(~is_shown), blank])
