"""The exceptions that stand for the library's statuses."""

import builtins


class Error(RuntimeError):
    """A call failed. `status` is the name from pg.h, as in "PG_ERR_TRUNCATED"."""

    __module__ = "pgshim"
    status = "PG_ERR_STATE"


class TimeoutError(Error, builtins.TimeoutError):
    """A wait ran out of time."""

    __module__ = "pgshim"
    status = "PG_ERR_TIMEOUT"


def from_status(status: str, text: str) -> Exception:
    if status == "PG_ERR_INVALID":
        return ValueError(text)
    if status == "PG_ERR_NO_MEMORY":
        return MemoryError(text)
    error = TimeoutError(text) if status == TimeoutError.status else Error(text)
    error.status = status
    return error
