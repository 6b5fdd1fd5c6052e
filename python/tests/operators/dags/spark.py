"""The DAGs that Airflow runs on the test cluster."""

import json
import os
from datetime import datetime, timedelta
from pathlib import Path

from airflow import DAG

from spark_on_k8s.airflow.operators import SparkOnK8SOperator, SparkSqlOnK8SOperator
from spark_on_k8s.jobs import JobSpec

HERE = Path(__file__).parent
COMMON = {**json.loads(os.environ["TEST_DAG_SETTINGS"]), "kubernetes_conn_id": "spark"}
SCRIPT = {"app_path": "local:///opt/spark/job-files/app.py", "files": [HERE.parent / "app.py"]}


def dag(name, **defaults):
    return DAG(
        name, start_date=datetime(2026, 1, 1), schedule=None, default_args={**COMMON, **defaults}
    )


with dag("both", app_waiter="log"):
    SparkOnK8SOperator(
        task_id="plain",
        **SCRIPT,
        app_arguments=["print", "plain on {{ ds }}"],
        secret_values={"TOKEN": "{{ 'hunter' ~ 2 }}"},
        driver_pod_template={
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"labels": {"day": "{{ ds }}"}},
            "spec": {"containers": [{"name": "on-{{ ds }}"}]},
        },
        driver_container_name="on-{{ ds }}",
    )
    from_file = JobSpec.from_file(HERE / "job.yaml").to_operator_kwargs()
    SparkOnK8SOperator(task_id="deferred", deferrable=True, **{**from_file, **COMMON})
    SparkSqlOnK8SOperator(
        task_id="sql",
        sql="SELECT concat('sql on ', '{{ ds }}')",
        local_mode=True,
        driver_pod_template=str(HERE / "{{ 'pod' }}.yaml"),
    )
    SparkSqlOnK8SOperator(
        task_id="sql_deferred",
        sql="query.sql",
        local_mode=True,
        deferrable=True,
        on_finish_action="keep_if_failed",
    )

with dag("failing", **SCRIPT, app_arguments=["exit", 7]):
    SparkOnK8SOperator(task_id="plain", on_finish_action="keep_if_failed")
    SparkOnK8SOperator(task_id="deferred", deferrable=True, on_finish_action="delete")
    SparkOnK8SOperator(task_id="detached", app_waiter="no_wait")
    SparkOnK8SOperator(task_id="stuck", startup_timeout=2, driver_node_selector={"no": "node"})

for name, arguments in {
    "retried": {"retries": 3, "retry_delay": timedelta(0)},
    "replaced": {"on_kill_action": "delete"},
    "stopped": {"on_kill_action": "kill"},
}.items():
    with dag(name):
        SparkOnK8SOperator(task_id="task", **SCRIPT, app_arguments=["hold"], **arguments)

with dag("held", **SCRIPT, deferrable=True, driver_node_selector={"no": "node"}):
    SparkOnK8SOperator(task_id="failed")
    SparkOnK8SOperator(task_id="cleared", on_kill_action="kill")
    SparkOnK8SOperator(task_id="kept", on_kill_action="keep")
    SparkOnK8SOperator(task_id="waiting")
