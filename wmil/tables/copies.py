"""The query that tells copies from their originals, by the hashes of `wmil.text.copies`."""

SEVERAL = 5  # different short texts that are nearly alike, which chance does not explain


def shared_hashes(hashes: str) -> str:
    """Write DuckDB's SQL for those rows of a table whose `hash` shows that they are one text.

    Its column `whole` is the first hash of the row's sketch.
    """
    return f"""
        FROM {hashes} SEMI JOIN (SELECT hash FROM {hashes} GROUP BY hash HAVING count(*) > 1)
            USING (hash)
        QUALIFY hash % 2 = 0 OR count(DISTINCT whole) OVER (PARTITION BY hash) >= {SEVERAL}"""
