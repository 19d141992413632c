"""The query that tells copies from their originals, by the hashes of `wmil.text.copies`."""

SEVERAL = 5  # different short texts that are nearly alike, which chance does not explain


def shared_hashes(hashes: str) -> str:
    """Write DuckDB's SQL for those rows of a table whose `hash` shows that they are one text.

    Its column `whole` is the first hash of the row's sketch.
    """
    return f"""
        WITH repeated AS MATERIALIZED (
            FROM {hashes} SEMI JOIN (SELECT hash FROM {hashes} GROUP BY hash HAVING count(*) > 1)
                USING (hash))
        FROM repeated ANTI JOIN (
            SELECT hash FROM repeated WHERE hash % 2 = 1
            GROUP BY hash HAVING count(DISTINCT whole) < {SEVERAL}
        ) USING (hash)"""
