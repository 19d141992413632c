"""Compare a database of Spark's catalog with the warehouse that was delivered to it."""

from tests.helpers import KEYS


def assert_delivered(spark, database, project, batches):
    for name, keys in KEYS.items():
        table = spark.table(f"{database}.{name}")
        found = sorted((row.asDict(True) for row in table.collect()), key=_order(keys))
        wanted = [
            row | {"batch": batch}
            for batch in batches
            if (project.warehouse / name / f"batch={batch}").exists()
            for row in project.table(name, batch).to_pylist(maps_as_pydicts="strict")
        ]
        assert [{column: row[column] for column in [*keys, "batch"]} for row in found] == [
            {column: row[column] for column in [*keys, "batch"]}
            for row in sorted(wanted, key=_order(keys))
        ], name
        if name != "reviews":  # whose kept columns differ between batches
            assert found == sorted(wanted, key=_order(keys)), name
        assert all(field.metadata["comment"] for field in table.schema), name


def _order(keys):
    return lambda row: [str(row[key]) for key in ["batch", *keys]]
