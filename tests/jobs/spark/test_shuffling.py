from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyspark.sql.functions import spark_partition_id

from wmil_jobs.sources.source import grouped
from wmil_jobs.spark.runtime.merging import StateFolder
from wmil_jobs.spark.runtime.routing import routes
from wmil_jobs.store.storage import Location


@pytest.mark.parametrize("partitions", [2, 7])
def test_each_route_leads_to_its_partition(spark, partitions):
    rows = spark.sql(
        f"select posexplode(array{tuple(routes(partitions).tolist())}) as (wanted, route)"
    )
    found = rows.repartition(partitions, "route").select("wanted", spark_partition_id()).collect()
    assert sorted(map(tuple, found)) == [(at, at) for at in range(partitions)]


def test_no_partition_lacks_a_route():
    assert all(len(routes(count)) == count for count in [*range(1, 300), 20_000])


def test_states_are_merged_block_by_block_in_the_order_of_their_tasks(spark, tmp_path):
    size = 700_001  # a block is over a piece's size
    folder = StateFolder(Location(str(tmp_path)), tasks=17)

    def as_digits(_block, states):
        return {"w": reduce(lambda number, state: 2 * number + state["w"], states, 0)}

    results, merged = folder.merge(
        spark, lambda task: (-task, {"w": np.arange(size) * task}), as_digits
    )
    assert (results, len(merged.blocks)) == (list(range(0, -17, -1)), 5)
    digits = sum(task << (16 - task) for task in range(17))
    assert np.array_equal(merged.read()["w"], np.arange(size) * digits)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=40), st.integers(1, 100))
def test_grouping_keeps_every_piece_of_work_in_order_and_no_task_far_over_the_limit(sizes, limit):
    groups = grouped(sizes, limit)
    assert [at for group in groups for at in group] == list(range(len(sizes)))
    assert all(sum(sizes[at] for at in group) <= limit + max(sizes) for group in groups)
