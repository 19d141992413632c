"""Start servers for a test, on the loopback interface only."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

import psutil

from tests.helpers import QUICK_START

ROOT = Path(__file__).parents[1]
EXECUTORS = {"spark.executor.memory": "600m", "spark.executor.extraJavaOptions": QUICK_START}
ENVIRONMENT = {
    "SPARK_DAEMON_JAVA_OPTS": QUICK_START,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "PYSPARK_PYTHON": sys.executable,
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(is_there, explain=str, seconds=300):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (found := is_there()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.2)
    return found


def assert_listens_on_loopback(process):
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            for listener in (c for c in member.net_connections() if c.status == "LISTEN"):
                address = ip_address(listener.laddr.ip.removeprefix("::ffff:"))
                assert address.is_loopback, (member.cmdline()[-3:], listener)


@contextmanager
def serving(command, port, folder, **variables):
    """Yield the server's process once its port answers, and afterwards end all that it started."""
    folder.mkdir(exist_ok=True)
    environment = os.environ | ENVIRONMENT | {name: str(value) for name, value in variables.items()}
    options = {"cwd": folder, "env": environment, "start_new_session": True}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options) as server,
    ):

        def log_end():
            return (folder / "log").read_text()[-3000:]

        def answers():
            assert server.poll() is None, log_end()
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True

        process = psutil.Process(server.pid)
        try:
            wait_until(answers, log_end)
            assert_listens_on_loopback(process)
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in process.children(recursive=True):  # YARN's leave the process group
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


@contextmanager
def standalone_cluster(folder):
    """Yield the master's address and two workers, started as the Compose file starts them.

    The workers go by different names, since Spark speculates only on another host.
    """
    entry, port = ROOT / "docker/entrypoint.sh", free_port()
    shared = {"SPARK_MASTER_HOST": "127.0.0.1", "SPARK_MASTER_PORT": port, "SPARK_WORKER_CORES": 1}
    with ExitStack() as stack:
        master = serving([entry, "master"], port, folder / "m", SPARK_MASTER_WEBUI_PORT=0, **shared)
        stack.enter_context(master)
        workers = []
        for host in ("127.0.0.1", "localhost"):
            own = {
                "SPARK_LOCAL_HOSTNAME": host,
                "SPARK_WORKER_PORT": free_port(),
                "SPARK_WORKER_WEBUI_PORT": 0,
                "SPARK_WORKER_DIR": folder / host,
            }
            worker = serving(
                [entry, "worker"], own["SPARK_WORKER_PORT"], folder / host, **own, **shared
            )
            workers.append(stack.enter_context(worker))
        yield f"spark://127.0.0.1:{port}", workers


def finish(project, run, status=0):
    """Wait for `Project.start`'s process, check its exit status, and return what it printed."""
    printed = run.communicate(timeout=1500)[0]
    assert run.returncode == status, printed + project.log()[-3000:]
    return printed
