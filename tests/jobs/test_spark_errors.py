import pytest

from wmil_jobs.spark_errors import gist, unforeseen


class PythonException(Exception):
    pass


def test_the_jvm_is_quoted_without_its_trace():
    error = Exception(
        "An error occurred while calling o1.start.\n: java.io.IOException: No such queue.\n"
        "\tat Client.submit(Client.java:1)\nCaused by: a typing error\n\tat Queue.find"
    )
    assert gist(error) == "java.io.IOException: No such queue"
    assert gist(error, lines=2) == "java.io.IOException: No such queue. Caused by: a typing error"


def test_a_refused_query_is_quoted_without_its_plan():
    error = Exception("[UNRESOLVED_COLUMN] No `x`. SQLSTATE: 42703; line 1 pos 0;\n'Filter x")
    assert gist(error) == "[UNRESOLVED_COLUMN] No `x`"


def test_a_python_task_is_quoted_from_the_end_of_its_trace():
    error = PythonException('Traceback:\n  File "worker.py"\nMemoryError: too much\n')
    assert unforeseen(error) == "PythonException: MemoryError: too much."


@pytest.mark.parametrize("describe", [gist, unforeseen])
@pytest.mark.parametrize(
    "url",
    [
        "jdbc:postgresql://host/db?user=me&password=hunter2&ssl=true",
        "jdbc:sqlserver://host;Password=hunter2;encrypt=true",
        "jdbc:mysql://me:hunter2@host/db",
    ],
)
def test_a_database_password_stays_out_of_messages(describe, url):
    said = describe(Exception(f"An error occurred in o1.\n: SQLException: no driver for {url}"))
    assert "no driver for jdbc:" in said
    assert "host" in said
    assert "hunter2" not in said
