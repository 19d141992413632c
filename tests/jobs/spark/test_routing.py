import pytest
from pyspark.sql.functions import spark_partition_id

from wmil_jobs.spark.runtime.routing import routes


@pytest.mark.parametrize("partitions", [2, 7])
def test_each_route_leads_to_its_partition(spark, partitions):
    rows = spark.sql(
        f"select posexplode(array{tuple(routes(partitions).tolist())}) as (wanted, route)"
    )
    found = rows.repartition(partitions, "route").select("wanted", spark_partition_id()).collect()
    assert sorted(map(tuple, found)) == [(at, at) for at in range(partitions)]


def test_no_partition_lacks_a_route():
    assert all(len(routes(count)) == count for count in [*range(1, 300), 20_000])
