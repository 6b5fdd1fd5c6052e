import asyncio
import json
import re
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from airflow.exceptions import AirflowNotFoundException
from airflow.serialization.serialized_objects import SerializedDAG
from harness import new_dag, until

from spark_on_k8s import SparkOnK8SError
from spark_on_k8s.airflow.operators import SparkOnK8SOperator, SparkSqlOnK8SOperator
from spark_on_k8s.airflow.triggers import SparkOnK8STrigger
from spark_on_k8s.client import PodResources
from spark_on_k8s.jobs import JobSpec

DAGS = Path(__file__).parent / "dags"
CHECKOUT = Path(__file__).parents[3]
DAY = {"ds": "2026-05-06"}
TEMPLATE = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"annotations": {"day": "{{ ds }}"}},
    "spec": {"containers": [{"name": "spark"}]},
}


def test_every_setting_of_a_job_file_is_an_argument():
    schema = json.loads(subprocess.check_output(["spark-on-k8s", "job", "schema"]))
    names = set(schema["$defs"]["spec"]["properties"]) - set(SparkSqlOnK8SOperator.template_fields)
    refused = {"restart", "retries", "schedule", "ttl_after_finished"}
    assert names == refused | {"app_waiter", "env", "queue", "requirements", "sql_file"}


def test_a_job_files_queue_is_not_taken_for_airflows(write_job):
    spec = {"queue": {"scheduler": "kueue", "name": "batch"}, "local_mode": True, "short_job": True}
    with new_dag():
        kwargs = JobSpec.from_file(write_job(spec)).to_operator_kwargs()
        task = SparkOnK8SOperator(task_id="app", **kwargs)
    assert task.queue == "default"
    assert spec.items() <= task.job_settings().items()


def test_a_job_with_build_keeps_its_settings_beside_other_operators_defaults(write_job):
    spec = {"build": {"repository": "registry.invalid/spark"}, "requirements": ["numpy"]}
    with new_dag(default_args={"env": {"FOR": "bash"}, "requirements": ["for-virtualenv"]}):
        kwargs = JobSpec.from_file(write_job(spec)).to_operator_kwargs()
        task = SparkOnK8SOperator(task_id="app", **kwargs)
    assert {**spec, "env": None}.items() <= task.job_settings().items()


def test_a_dag_survives_serialization():
    from_file = JobSpec.from_file(DAGS / "job.yaml").to_operator_kwargs()
    with new_dag() as dag:
        SparkOnK8SOperator(
            task_id="app",
            driver_pod_template=TEMPLATE,
            driver_container_name="{{ params.name }}",
            driver_resources=PodResources(cpu=2),
        )
        SparkSqlOnK8SOperator(task_id="sql", sql="SELECT '{{ ds }}'", driver_pod_template=DAGS)
        SparkSqlOnK8SOperator(task_id="file", sql="query.sql")
        SparkOnK8SOperator.partial(task_id="mapped", **from_file).expand(class_name=["A", "B"])
    copy = SerializedDAG.from_dict(json.loads(json.dumps(SerializedDAG.to_dict(dag))))
    assert copy.get_task("app").driver_pod_template == TEMPLATE
    assert copy.get_task("app").driver_container_name == "{{ params.name }}"
    assert copy.get_task("sql").sql == "SELECT '{{ ds }}'"
    assert copy.get_task("file").sql == "query.sql"
    assert copy.get_task("mapped").partial_kwargs["image"] == "example/spark:1"


def test_jinja_renders_paths_and_inline_templates_but_no_template_file(write_job):
    spec = {"driver_pod_template": str(DAGS / "pod.yaml"), "executor_pod_template": TEMPLATE}
    with new_dag():
        task = SparkOnK8SOperator(
            task_id="a",
            files=[Path("/jobs/{{ ds }}.py")],
            **JobSpec.from_file(write_job(spec)).to_operator_kwargs(),
        )
    task.render_template_fields(dict(DAY))
    assert task.files == ["/jobs/2026-05-06.py"]
    assert task.driver_pod_template["metadata"]["annotations"] == {"note": "{{ x }}"}
    assert task.executor_pod_template["metadata"]["annotations"] == {"day": "2026-05-06"}


def test_only_sql_is_read_from_a_sql_file():
    with new_dag(template_searchpath=str(DAGS)):
        file = SparkSqlOnK8SOperator(task_id="a", sql="query.sql", files=["query.sql"])
        text = SparkSqlOnK8SOperator(task_id="b", sql="SELECT * FROM logs.sql")
    file.render_template_fields(dict(DAY))
    text.render_template_fields(dict(DAY))
    assert (file.sql, file.files) == ("SELECT concat('file; on ', '2026-05-06');", ["query.sql"])
    assert text.sql == "SELECT * FROM logs.sql"


@pytest.mark.parametrize("argument", ["app_waiter", "on_finish_action", "on_kill_action"])
def test_a_wrong_choice_fails_when_the_dag_is_parsed(argument):
    with pytest.raises(SparkOnK8SError, match=f"{argument} is 'never': expected one of"):
        SparkOnK8SOperator(task_id="a", **{argument: "never"})


def test_the_examples_in_the_docs_build_their_tasks(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    blocks = re.findall(r"```python\n(.*?)```", Path("docs/guides/airflow.md").read_text(), re.S)
    with new_dag() as dag:
        for block in blocks:
            exec(block, {})
    assert len(dag.tasks) == sum(block.count("Operator(") for block in blocks) > 0


def connect(monkeypatch, extra):
    connection = {"conn_type": "kubernetes", "extra": extra}
    monkeypatch.setenv("AIRFLOW_CONN_SPARK", json.dumps(connection))


def submit(recorder, conn_id="spark"):
    """Runs a task with the recorder, and returns the cluster that it was pointed at."""
    task = SparkOnK8SOperator(task_id="a", kubernetes_conn_id=conn_id, app_waiter="no_wait")
    ti = SimpleNamespace(dag_id="d", task_id="a", run_id="r", map_index=-1, task=task)
    ti.try_number, ti.max_tries, ti.xcom_push = 1, 0, lambda key, value: None
    task.execute({"ti": ti})
    pattern = r"^SPARK_ON_K8S_(CONFIG_FILE|CONTEXT|IN_CLUSTER)=(.*)"
    return dict(re.findall(pattern, (recorder / "env").read_text(), re.M))


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({}, {"CONTEXT": "of-the-worker"}),
        ({"in_cluster": True}, {"IN_CLUSTER": "true"}),
        ({"extra__kubernetes__in_cluster": "True"}, {"IN_CLUSTER": "true"}),
        ({"in_cluster": "False", "kube_config_path": "/k"}, {"CONFIG_FILE": "/k"}),
        ({"kube_config_path": "/k", "cluster_context": "c"}, {"CONFIG_FILE": "/k", "CONTEXT": "c"}),
    ],
)
def test_the_connection_chooses_the_cluster(recorder, monkeypatch, extra, expected):
    monkeypatch.setenv("SPARK_ON_K8S_CONTEXT", "of-the-worker")
    connect(monkeypatch, extra)
    assert submit(recorder) == expected


def test_kubeconfig_text_is_only_ever_in_a_private_file(recorder, monkeypatch):
    connect(monkeypatch, {"kube_config": {"token": "hunter2"}})
    path = Path(submit(recorder)["CONFIG_FILE"])
    assert json.loads((recorder / "kubeconfig").read_text()) == {"token": "hunter2"}
    assert stat.S_IMODE((recorder / "kubeconfig").stat().st_mode) == 0o600
    assert "hunter2" not in (recorder / "argv").read_text()
    assert not path.exists()


def test_kubeconfig_text_does_not_outlive_a_killed_worker(recorder):
    program = (
        "from spark_on_k8s._executable import *; Executable(Cluster(config_text='hunter2')).run()"
    )
    (recorder / "recorder").write_text(
        f"#!/bin/sh\ncd {recorder}; cp $SPARK_ON_K8S_CONFIG_FILE copy\n"
        "echo $SPARK_ON_K8S_CONFIG_FILE >path; kill -KILL $PPID"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert (recorder / "copy").read_text() == "hunter2\n"
    until(lambda: not Path((recorder / "path").read_text().strip()).exists())


def test_in_a_pod_an_empty_connection_means_its_cluster(recorder, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setattr("spark_on_k8s.airflow._connection._TOKEN_FILE", str(recorder / "token"))
    connect(monkeypatch, {"in_cluster": False, "kube_config": "", "cluster_context": ""})
    assert submit(recorder) == {}
    (recorder / "token").touch()
    for conn_id in ("spark", "kubernetes_default", None):
        assert submit(recorder, conn_id) == {"IN_CLUSTER": "true"}
    connect(monkeypatch, {"cluster_context": "named"})
    assert submit(recorder) == {"CONTEXT": "named"}
    monkeypatch.setenv("SPARK_ON_K8S_CONTEXT", "of-the-worker")
    assert submit(recorder, None) == {"CONTEXT": "of-the-worker"}


def test_only_the_default_connection_may_be_missing(recorder):
    assert submit(recorder, "kubernetes_default") == {}
    with pytest.raises(AirflowNotFoundException):
        submit(recorder, "misspelt")


def test_a_connection_with_two_sources_is_refused(recorder, monkeypatch):
    connect(monkeypatch, {"in_cluster": True, "kube_config_path": "/k"})
    with pytest.raises(SparkOnK8SError, match="only one of"):
        submit(recorder)


def test_a_cancelled_trigger_ends_its_process(recorder):
    pid = recorder / "pid"
    (recorder / "recorder").write_text(
        f"#!/bin/sh\necho $$ >{pid}.new; mv {pid}.new {pid}; exec sleep 600"
    )
    _, arguments = SparkOnK8STrigger(command=["app", "wait"], kubernetes_conn_id=None).serialize()

    async def cancel():
        task = asyncio.ensure_future(anext(SparkOnK8STrigger(**arguments).run()))
        while not pid.exists():
            await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(asyncio.wait_for(cancel(), 60))
    assert not Path("/proc", pid.read_text().strip()).exists()


def test_a_trigger_waits_again_when_only_its_process_is_signalled(recorder):
    (recorder / "recorder").write_text(
        f"#!/bin/sh\ncd {recorder}; [ -e again ] || {{ touch again; kill $$; }}\n"
        """echo '{"error": null}'"""
    )
    trigger = SparkOnK8STrigger(command=["app", "wait"], kubernetes_conn_id=None)

    async def first_event():
        return await anext(trigger.run())

    assert asyncio.run(first_event()).payload == {"error": None}
