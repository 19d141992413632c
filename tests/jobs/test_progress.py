from wmil.errors import DataError
from wmil_jobs import progress


def test_an_error_is_rebuilt_from_the_stack_trace_that_carries_it():
    message = 'Cannot read "C:\\größe.csv"]:\nit is damaged.'
    event = progress.encode("DataError", message)
    trace = f'Traceback:\n  File "worker.py"\nRuntimeError: {event}\n\tat Task.run(["x"])'
    error = progress.as_error(*progress.decode(trace))
    assert (type(error), str(error)) == (DataError, message)
    assert progress.decode("an ordinary line of the log") is None
