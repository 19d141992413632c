"""MinIO under a cluster that speculates, with kills, and the requests that many days cost."""

import datetime as dt
import json
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

import pytest

from tests.helpers import Project, assert_same_tables, reviews
from tests.servers.conftest import SECRET, s3_at
from tests.servers.remote import RemoteProject
from tests.serving import EXECUTORS, finish, standalone_cluster
from wmil_jobs.store.storage import LEASES, in_parallel

# Every task that is still running is started again on the other worker.
SPECULATION = {
    "spark.speculation": True,
    "spark.speculation.interval": "20ms",
    "spark.speculation.minTaskRuntime": "1ms",
    "spark.speculation.task.duration.threshold": "1ms",
    "spark.speculation.efficiency.enabled": False,
}
DAYS = 121


def test_speculation_a_killed_run_and_killed_executors(s3, finished, tmp_path):
    project = RemoteProject(tmp_path, f"{s3[0]}/kills", s3[1]).with_input_of(finished)
    with standalone_cluster(tmp_path) as (master, workers):
        project.configure(spark={"master": master, "conf": EXECUTORS | SPECULATION})
        with project.start() as run:
            project.wait_for_log(run, "stage vocabulary")  # so the log is in the warehouse
            run.kill()
        assert not project.read("_meta/runs")
        with project.start() as run:
            assert "is busy" in finish(project, run, status=4)
        (project.root / f"w/{LEASES}").delete()  # rather than wait for it to run out
        with project.start() as run:
            project.wait_for_log(run, "stage segment")
            executors = [executor for worker in workers for executor in worker.children()]
            for executor in executors:
                executor.kill()
            finish(project, run)
    log = project.log()
    assert "another attempt succeeded" in log and "Lost executor" in log
    assert not any(SECRET.encode() in content for content in project.read(""))
    assert_same_tables(finished, project)


@contextmanager
def counting_proxy(port):
    """Yield a port that leads to `port`, and a list that gains an entry for each request."""
    requests = []

    def pass_on(source, target, is_request):
        with suppress(OSError):
            while data := source.recv(65536):
                requests.extend([data[:80]] * (is_request * data.count(b" HTTP/1.1\r\n")))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Proxy(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                back = server, self.request, False
                threading.Thread(target=pass_on, args=back, daemon=True).start()
                pass_on(self.request, server, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield proxy.server_address[1], requests
        finally:
            proxy.shutdown()


@pytest.mark.slow
def test_many_days_cost_few_requests(s3, minio_port, spark, cli, tmp_path):
    """With `-s`, this prints the counts that docs/cluster.md gives."""
    project, local = RemoteProject(tmp_path, f"{s3[0]}/days", s3[1]), Project(tmp_path / "local")

    def arrive(number):
        name = f"in/{dt.date(2019, 1, 1) + dt.timedelta(number)}/reviews.csv"
        (project.root / name).write_bytes(local.write(name, reviews(10, number)).read_bytes())

    in_parallel(arrive, range(DAYS))
    dated = {"path": "in/{date}/reviews.csv"}
    cli("run", project.configure(input=dated).config)
    with counting_proxy(minio_port) as (port, requests):
        RemoteProject(tmp_path, project.uri, s3_at(port)[1]).configure(input=dated)

        def count(command, *arguments):
            requests.clear()
            return cli(command, project.config, *arguments).out, len(requests)

        status, for_status = count("status", "--json")
        counts = {
            "status": for_status,
            "select 1": count("query", "SELECT 1")[1],
            "a whole table": count("query", "SELECT avg(predicted) FROM ratings")[1],
            "an idle run": count("run")[1],
        }
        arrive(DAYS)
        counts["one more day"] = count("run")[1]
    print(counts)
    assert [batch["state"] for batch in json.loads(status)["batches"]] == ["done"] * DAYS
    assert counts["status"] < 100 and counts["select 1"] < 10
    assert counts["a whole table"] < 5 * DAYS
