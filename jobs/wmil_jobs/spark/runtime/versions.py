"""The versions of Spark that wmil works with."""

import re

from wmil.errors import WmilError

OLDEST_SPARK = (3, 5)


def require_supported_spark(version: str) -> None:
    """Refuse a Spark that is too old, given pyspark's or a session's version."""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_SPARK:
        raise WmilError(
            f"wmil needs Spark {'.'.join(map(str, OLDEST_SPARK))} or later, and this is Spark "
            f"{version}. Choose a newer cluster or runtime. On one machine, unset SPARK_HOME and "
            "run `pip install --upgrade pyspark`."
        )
