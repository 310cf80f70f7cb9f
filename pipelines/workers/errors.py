"""What a child process raises in its parent."""


class WorkerBug(RuntimeError):
    """An exception of ours in a child process, and no fault of any file. The message is its traceback."""
