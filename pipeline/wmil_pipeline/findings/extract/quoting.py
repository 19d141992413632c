"""Turn the strongest opinions of the extract into quotes."""

import pyarrow as pa

from wmil.tables.quotes import NEAR_REPEAT
from wmil.text.passages import without_connectives
from wmil_pipeline.findings.extract.tables import Extract

WORD = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\s\p{P}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)


def read_passages(extract: Extract, candidates: str) -> pa.Table:
    """Give each row of the table `candidates`, which are opinions, its `review_id` and `text`.

    A passage loses a leading "but" or "and", and its span shrinks with it.
    """
    extract.want_texts(candidates)
    extract.load_texts()
    found = extract.fetch(f"""
        SELECT c.*, review_id, text[start_char + 1:end_char] AS text
        FROM {candidates} c JOIN texts USING (key) JOIN _latest USING (key)""")
    extract.db.register("_trimmed", found.append_column("bare", without_connectives(found["text"])))
    return extract.fetch("""
        SELECT * EXCLUDE bare REPLACE (
            bare AS text,
            start_char + strpos(text, bare) - 1 AS start_char,
            start_char + strpos(text, bare) - 1 + length(bare) AS end_char)
        FROM _trimmed""")


def without_repeats(extract: Extract, passages: pa.Table) -> pa.Table:
    """Drop each passage that nearly repeats a stronger one of the same `list`, and sort the lists.

    That is the rule of `pick_quotes`, whose compiled loop takes a second to load. A passage whose
    long words the rest of its list lacks is often about something else, and loses `strength`.
    """
    extract.db.register("_passages", passages)
    return extract.fetch(f"""
        WITH ranked AS (
            SELECT *, row_number() OVER (PARTITION BY list ORDER BY strength DESC, key) AS rank
            FROM _passages
        ), worded AS MATERIALIZED (
            SELECT list, rank, list_distinct(regexp_extract_all(lower(text), '{WORD}')) AS words
            FROM ranked WHERE list IN (SELECT list FROM ranked WHERE rank = 2)
        ), repeats AS (
            SELECT list, later.rank FROM worded later JOIN worded earlier USING (list)
            WHERE earlier.rank < later.rank AND len(list_intersect(earlier.words, later.words))
                >= {NEAR_REPEAT} * greatest(len(earlier.words), len(later.words))
        ), used AS (
            SELECT *, count(*) OVER (PARTITION BY list, word) > 1 AS is_shared
            FROM (SELECT list, rank, unnest(words) AS word FROM worded)
        ), covered AS (
            SELECT list, rank, (sum(is_shared::INT * length(word) ^ 2) + 20)
                   / (sum(length(word) ^ 2) + 20) AS cover
            FROM used GROUP BY ALL
        ), weighed AS (
            SELECT list, rank, cover / max(cover) OVER (PARTITION BY list) AS fit FROM covered)
        SELECT ranked.* REPLACE ((strength * coalesce(fit, 1))::SMALLINT AS strength)
        FROM ranked ANTI JOIN repeats USING (list, rank) LEFT JOIN weighed USING (list, rank)
        ORDER BY list, ranked.strength * coalesce(fit, 1) DESC, rank""")
