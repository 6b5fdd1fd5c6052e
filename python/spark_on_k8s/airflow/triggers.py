"""Waits for a run in the triggerer."""

from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent
from asgiref.sync import sync_to_async

from spark_on_k8s._executable import Executable
from spark_on_k8s.airflow._connection import cluster_of
from spark_on_k8s.errors import SparkOnK8SError


class SparkOnK8STrigger(BaseTrigger):
    """Fires when `command` ends. It stores the connection's ID, never its credentials."""

    def __init__(self, *, command: list[str], kubernetes_conn_id: str | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.command = command
        self.kubernetes_conn_id = kubernetes_conn_id

    def serialize(self) -> tuple[str, dict[str, Any]]:
        arguments = {"command": self.command, "kubernetes_conn_id": self.kubernetes_conn_id}
        return f"{__name__}.SparkOnK8STrigger", arguments

    async def run(self) -> AsyncIterator[TriggerEvent]:
        failure = None
        try:
            cluster = await sync_to_async(cluster_of)(self.kubernetes_conn_id)
            executable = Executable(cluster, lambda line: self.log.info("%s", line))
            await executable.run_async(*self.command)
        except SparkOnK8SError as error:
            failure = {"message": str(error), "code": error.code, "exit_code": error.exit_code}
        yield TriggerEvent({"error": failure})
