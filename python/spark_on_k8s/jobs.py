"""Job files."""

import copy
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from spark_on_k8s._executable import Document, Executable
from spark_on_k8s._settings import PREFIXED, FileContents

__all__ = ["ApplicationPlan", "JobSpec"]


@dataclass(frozen=True)
class ApplicationPlan:
    """What a submit would create. `resources` is raw and can hold secrets: show `to_dict()`."""

    resources: list[dict[str, Any]] = field(repr=False)
    _redacted: Document

    def to_dict(self) -> dict[str, Any]:
        """The document of `job plan --output json`, with secrets masked."""
        return copy.deepcopy(self._redacted)


@dataclass(frozen=True)
class JobSpec:
    """A job file, its profiles and its params. Each method reads the file anew."""

    path: str
    profile: str | Sequence[str] | None = None
    params: Mapping[str, str | int | date] = field(default_factory=dict, repr=False, hash=False)

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        profile: str | Sequence[str] | None = None,
        params: Mapping[str, str | int | date] | None = None,
    ) -> "JobSpec":
        """Checks the file, and raises `SparkOnK8SError` if it is not a valid job."""
        profiles = profile if profile is None or isinstance(profile, str) else tuple(profile)
        job = cls(os.path.abspath(path), profiles, dict(params or {}))
        job._run("plan")  # `validate` would take a sample for a missing param
        return job

    def plan(self) -> ApplicationPlan:
        """Plans the run without a cluster."""
        return ApplicationPlan(self._run("plan", "--show-secrets")["resources"], self._run("plan"))

    def submit(
        self, result_file: str | os.PathLike[str] | None = None, *, exact_csv: bool = False
    ) -> str:
        """Submits the job, waits if its `app_waiter` says so, and returns the driver pod's name.

        With `result_file` it waits, and saves the last SQL query's rows as `.csv` or `.jsonl`.
        `exact_csv` leaves cells that a spreadsheet would take for formulas as they are.
        """
        flags = [] if result_file is None else [f"--result-file={os.fspath(result_file)}"]
        if exact_csv:
            flags.append("--exact-csv")
        return str(self._run("submit", *flags)["run"]["driver_pod"])

    def to_operator_kwargs(self) -> dict[str, Any]:
        """The job as arguments of `SparkOnK8SOperator`, with its templates inlined."""
        exported = self._run("export")
        kwargs: dict[str, Any] = exported["settings"]
        kwargs["app_name"] = kwargs.pop("name")
        for name in PREFIXED:
            if name in kwargs:
                kwargs[f"spark_{name}"] = kwargs.pop(name)
        for setting in exported["template_files"]:
            kwargs[setting] = FileContents(kwargs[setting])
        return kwargs

    def _run(self, command: str, *flags: str) -> Document:
        names = [self.profile] if isinstance(self.profile, str) else self.profile or ()
        profiles = [f"--profile={name}" for name in names]
        params = [f"--param={key}={item}" for key, item in self.params.items() if item is not None]
        return Executable().run("job", command, self.path, *profiles, *params, *flags)
