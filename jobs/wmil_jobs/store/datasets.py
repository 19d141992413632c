"""An Arrow dataset that DuckDB can scan on a file system in Python, such as that of HDFS."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import dataset


@dataclass(frozen=True)
class _Scan:
    scanner: dataset.Scanner

    def to_reader(self) -> pa.RecordBatchReader:
        schema, batches = self.scanner.projected_schema, self.scanner.to_batches()
        return pa.RecordBatchReader.from_batches(schema, batches)


class FileDataset(dataset.FileSystemDataset):
    """Starts its scans by `to_batches`, which releases Python's lock.

    Arrow's own `to_reader` holds it while it waits for a thread that needs it to open a file.
    """

    def scanner(self, *arguments: Any, **options: Any) -> _Scan:
        return _Scan(super().scanner(*arguments, **options))
