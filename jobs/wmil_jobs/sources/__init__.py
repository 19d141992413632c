"""Where reviews, sentence labels and pretrained models come from.

Reviews come through one interface, `Source`. `source_of` chooses the kind that the settings ask
for, and `records/` turns the records of any source into reviews and rejects.
"""

from wmil_jobs.config import Config
from wmil_jobs.sources.file_source import FileSource
from wmil_jobs.sources.source import Source

__all__ = ["Source", "source_of"]


def source_of(config: Config, address: str | None = None) -> Source:
    """Return the source at `address`; by default the configured input, with all its days."""
    return FileSource(address or config.input.path, config.output.path)
