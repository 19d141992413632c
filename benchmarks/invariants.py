"""The rules of docs/tables.md, as queries that count the rows that break them."""

TABLES = ("reviews", "ratings", "sentences", "summaries", "items", "rejects")

_SUMS = """(
    SELECT review_id, aspect, sum(saliency) AS saliency, sum(contribution) AS contribution
    FROM (SELECT review_id, unnest(map_keys(saliency)) AS aspect,
                 unnest(map_values(saliency)) AS saliency,
                 unnest(map_values(contribution)) AS contribution FROM sentences)
    GROUP BY ALL)"""

RULES = {
    "records read = reviews + rejects": """
        SELECT abs($records - (SELECT count(*) FROM reviews) - (SELECT count(*) FROM rejects))""",
    "offsets give the sentence": """
        SELECT count(*) FROM sentences s LEFT JOIN reviews r USING (review_id)
        WHERE s.text IS DISTINCT FROM r.text[start_char + 1:end_char]""",
    "saliency sums to 1": f"SELECT count(*) FROM {_SUMS} WHERE NOT abs(saliency - 1) < 1e-5",
    "contributions add up, and null means no entries": f"""
        SELECT count(*) FROM ratings FULL JOIN {_SUMS} USING (review_id, aspect)
        WHERE (predicted IS NULL) != (contribution IS NULL)
           OR NOT abs(baseline + contribution - predicted) < 1e-5""",
    "reviews are unique": "SELECT count(*) - count(DISTINCT review_id) FROM reviews",
    "every review has every aspect once": """
        SELECT abs(count(*) - count(DISTINCT aspect) * (SELECT count(*) FROM reviews))
             + count(*) - count(DISTINCT (review_id, aspect)) FROM ratings""",
    "sentences are unique": """
        SELECT count(*) - count(DISTINCT (review_id, position)) FROM sentences""",
    "mentions count the sentences": """
        SELECT count(*) FROM ratings LEFT JOIN (
            SELECT review_id, aspect, count(*) AS n FROM sentences GROUP BY ALL
        ) USING (review_id, aspect) WHERE mentions != coalesce(n, 0)""",
    "summaries quote their sentence": """
        SELECT count(*) FROM summaries m LEFT JOIN sentences s USING (review_id, position)
        WHERE m.text IS DISTINCT FROM s.text""",
    "items roll up the ratings": """
        SELECT count(*) FROM items i FULL JOIN (
            SELECT item_id, aspect, count(*) AS n, avg(predicted) AS mean, count(observed) AS rated
            FROM ratings GROUP BY ALL
        ) r ON i.item_id IS NOT DISTINCT FROM r.item_id AND i.aspect = r.aspect
        WHERE (reviews, observed_count) IS DISTINCT FROM (n, rated)
           OR abs(predicted - mean) > 1e-9""",
}


def violations(connection, warehouse, records, batch="all"):
    for table in TABLES:
        connection.read_parquet(f"{warehouse}/{table}/batch={batch}/*.parquet").create_view(table)
    counts = {
        rule: connection.execute(sql, {"records": records} if "$records" in sql else {}).fetchone()[
            0
        ]
        for rule, sql in RULES.items()
    }
    return {rule: count for rule, count in counts.items() if count}
