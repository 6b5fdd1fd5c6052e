"""The one run that belongs to a task instance."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from spark_on_k8s._executable import Executable
from spark_on_k8s._settings import encode
from spark_on_k8s.errors import SparkOnK8SError

# Exit codes of `app wait`. After any other failure the run may be doing well.
FAILED, VANISHED, DID_NOT_START = 3, 4, 5


@dataclass(frozen=True)
class Run:
    namespace: str
    app_id: str
    driver_pod: str

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> "Run":
        return cls(document["namespace"], document["app_id"], document["driver_pod"])

    def command(self, verb: str, *flags: str) -> list[str]:
        return ["app", verb, f"--app-id={self.app_id}", f"--namespace={self.namespace}", *flags]


def submit(executable: Executable, settings: Mapping[str, Any], ti: Any, *, replace: bool) -> Run:
    """Starts the task instance's run, or adopts the one that an earlier try started.

    A run from before the task was cleared is first stopped if `replace`, and else waited for.
    """
    key = json.dumps(
        [ti.dag_id, ti.task_id, ti.run_id, -1 if ti.map_index is None else ti.map_index]
    )
    # Clearing raises max_tries and retrying does not, so only a retry submits the same job again.
    annotations = {
        **(settings["driver_annotations"] or {}),
        "airflow.spark-on-k8s.io/task-instance": key,
        "airflow.spark-on-k8s.io/max-tries": str(ti.max_tries),
    }
    job = encode({**settings, "driver_annotations": annotations, "app_waiter": "no_wait"})

    def start(rerun: str) -> Run:
        flags = ["--settings=-", f"--run-key={key}", f"--rerun={rerun}"]
        return Run.of(executable.run("app", "submit", *flags, stdin=job)["run"])

    is_retry = ti.try_number > ti.max_tries - (ti.task.retries or 0) + 1
    try:
        return start("failed" if is_retry else "finished")
    except SparkOnK8SError as error:
        if not error.result.get("conflicting_run"):
            raise
        _await_end(executable, Run.of(error.result["conflicting_run"]), stop=replace)
    return start("finished")


def _await_end(executable: Executable, run: Run, *, stop: bool) -> None:
    executable.on_line(
        f"Run {run.app_id} is from before the task was cleared or changed. "
        f"The task will run again once it has {'been stopped' if stop else 'ended'}."
    )
    try:
        if stop:
            executable.run(*run.command("kill"))
        executable.run(*run.command("wait"))
    except SparkOnK8SError as error:
        if error.exit_code not in (FAILED, VANISHED):
            raise
        # A run that the waiter gave up on could still start.
        with suppress(SparkOnK8SError):
            executable.run(*run.command("kill"))
