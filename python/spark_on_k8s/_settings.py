"""Turns Python arguments into the executable's settings."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from datetime import date
from enum import Enum
from typing import Any

from spark_on_k8s.errors import SparkOnK8SError

_OneTemplate = str | os.PathLike[str] | Mapping[str, Any]
PodTemplate = _OneTemplate | Sequence[_OneTemplate]

# An operator calls these settings `spark_NAME`. Its `queue` is Airflow's own, and a DAG's
# `default_args` may hold the other two for other operators.
PREFIXED = ("queue", "env", "requirements")


class FileContents(dict[str, Any]):
    """A pod template that was read from a file, and so is not for Jinja."""


def encode(arguments: Mapping[str, Any]) -> bytes:
    """Writes settings as JSON. An argument that is None is not given."""
    settings = _without_none(arguments)
    if "app_name" in settings:
        settings["name"] = settings.pop("app_name")
    return json.dumps(settings, default=_plain).encode()


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return _without_none(vars(value))
    # The models of the `kubernetes` package, such as V1Volume.
    if names := getattr(value, "attribute_map", None):
        return _without_none({key: getattr(value, name) for name, key in names.items()})
    message = f"Cannot use a value of type {type(value).__name__} in a setting: expected plain data"
    raise SparkOnK8SError(message, code="invalid_job")
