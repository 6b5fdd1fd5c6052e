"""The one exception of this package."""

from typing import Any


class SparkOnK8SError(Exception):
    """A failure, in the executable's words.

    `code` is the stable error code, `exit_code` the executable's (None if it did not run), and
    `result` its whole JSON document.
    """

    def __init__(
        self,
        message: str,
        code: str = "operation_error",
        exit_code: int | None = None,
        result: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.exit_code = exit_code
        self.result = result or {}
