import json
import pickle
from datetime import date
from pathlib import Path
from types import MappingProxyType

import pytest

from spark_on_k8s import SparkOnK8SError
from spark_on_k8s.client import ExecutorInstances, PodResources, SparkOnK8S
from spark_on_k8s.jobs import JobSpec

TEMPLATE = "apiVersion: v1\nkind: Pod\nmetadata:\n  annotations: {note: '{{ x }}'}\nspec: {}\n"


def test_a_plan_is_raw_and_its_dict_is_masked(write_job):
    profiles = {"big": {"spec": {"executor_instances": {"initial": 4}}}}
    path = write_job({"app_arguments": ["hunter2"]}, profiles=profiles)
    plan = JobSpec.from_file(path, profile="big").plan()
    assert plan.resources[0]["spec"]["containers"][0]["args"][-1] == "hunter2"
    assert plan.to_dict()["capacity"]["total_requests"]["maximum"]["cpu_cores"] == 5
    assert "hunter2" not in json.dumps(plan.to_dict()) + repr(plan)


def test_a_job_takes_several_profiles_and_params(write_job):
    path = write_job(
        {"app_arguments": ["${params.day}", "${params.note}"]},
        params={"day": {"type": "date"}, "note": {"default": ""}},
        profiles={
            "a": {"spec": {"namespace": "a", "max_runtime": "2h"}},
            "b": {"spec": {"namespace": "b"}},
        },
    )
    params = {"day": date(2027, 1, 2), "note": "--x=${params.day}\n"}
    kwargs = JobSpec.from_file(path, ["a", "b"], params).to_operator_kwargs()
    assert (kwargs["namespace"], kwargs["max_runtime"]) == ("b", 7200)
    assert kwargs["app_arguments"] == ["2027-01-02", params["note"]]
    with pytest.raises(SparkOnK8SError, match=r"params\.day: is required"):
        JobSpec.from_file(path)


def test_a_sql_job_exports_its_params_and_takes_a_result_file(write_job, tmp_path):
    path = write_job({"app_path": None, "sql": "SELECT :day"}, params={"day": {"type": "date"}})
    job = JobSpec.from_file(path, params={"day": date(2027, 1, 2)})
    exported = job.to_operator_kwargs()["sql_params"]
    assert exported == {"day": {"type": "date", "value": "2027-01-02"}}
    with pytest.raises(SparkOnK8SError, match=r"must end in \.csv or \.jsonl"):
        job.submit(result_file=tmp_path / "out.txt")
    with pytest.raises(SparkOnK8SError, match="--exact-csv needs --result-file"):
        job.submit(exact_csv=True)


def test_a_job_outlives_a_change_of_directory_and_ignores_defaults(write_job, monkeypatch):
    monkeypatch.chdir(write_job().parent)
    job = JobSpec.from_file("job.yaml")
    monkeypatch.chdir("/")
    monkeypatch.setenv("SPARK_ON_K8S_NAMESPACE", "other")
    assert job.plan().to_dict()["namespace"] == "default"


def test_an_invalid_job_raises_the_executables_message(write_job):
    with pytest.raises(SparkOnK8SError, match=r"job\.yaml:1:\d+: spec\.imagee") as caught:
        JobSpec.from_file(write_job({"imagee": "x"}))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.exit_code) == ("invalid_job", 1)
    with pytest.raises(SparkOnK8SError, match="--help"):
        JobSpec.from_file(write_job(), profile="--help")


def test_a_missing_file_is_a_read_error(tmp_path):
    with pytest.raises(SparkOnK8SError, match=r"absent\.yaml") as caught:
        JobSpec.from_file(tmp_path / "absent.yaml")
    assert caught.value.code == "read_error"


def test_a_missing_executable_says_how_to_provide_it(write_job, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SparkOnK8SError, match=r"on PATH.*SPARK_ON_K8S_EXECUTABLE"):
        JobSpec.from_file(write_job())


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("#!/bin/sh\necho 'out of memory' >&2; exit 9", "exited with 9.*out of memory"),
        ("""#!/bin/sh\necho '{"error": null}'; exit 3""", "exited with 3"),
        ("built for another machine", "Cannot run .*Exec format error"),
    ],
)
def test_a_broken_executable_is_reported(recorder, script, message):
    (recorder / "recorder").write_text(script)
    with pytest.raises(SparkOnK8SError, match=message):
        SparkOnK8S().submit_app(sql="SELECT 1;" * 100_000)


def test_operator_kwargs_inline_templates_and_leave_the_waiter_out(write_job, tmp_path):
    (tmp_path / "pod.yaml").write_text(TEMPLATE)
    job = JobSpec.from_file(write_job({"driver_pod_template": "pod.yaml", "files": ["pod.yaml"]}))
    kwargs = job.to_operator_kwargs()
    assert kwargs["app_name"] == "etl"
    assert kwargs["driver_pod_template"]["metadata"]["annotations"] == {"note": "{{ x }}"}
    assert kwargs["files"] == [str(tmp_path / "pod.yaml")]
    assert "app_waiter" not in kwargs


def test_operator_kwargs_refuse_a_kubernetes_section(write_job):
    job = JobSpec.from_file(write_job(kubernetes={"context": "production"}))
    with pytest.raises(SparkOnK8SError, match="kubernetes"):
        job.to_operator_kwargs()


def test_settings_travel_as_json_on_standard_input_alone(recorder):
    class V1VolumeMount:
        attribute_map = MappingProxyType({"mount_path": "mountPath", "sub_path": "subPath"})
        mount_path, sub_path = "/data", None

    pod = SparkOnK8S().submit_app(
        app_name="etl",
        namespace=None,
        secret_values={"TOKEN": "hunter2"},
        driver_pod_template=Path("pod.yaml"),
        driver_resources=PodResources(memory_overhead=0),
        executor_instances=ExecutorInstances(min=0, max=3),
        driver_volume_mounts=[V1VolumeMount()],
    )
    assert pod == "a-driver"
    assert json.loads((recorder / "stdin").read_text()) == {
        "name": "etl",
        "secret_values": {"TOKEN": "hunter2"},
        "driver_pod_template": "pod.yaml",
        "driver_resources": {"memory_overhead": 0},
        "executor_instances": {"min": 0, "max": 3},
        "driver_volume_mounts": [{"mountPath": "/data"}],
    }
    assert "hunter2" not in (recorder / "argv").read_text() + (recorder / "env").read_text()


def test_a_bad_argument_is_named():
    with pytest.raises(SparkOnK8SError, match=r"executor_resource\b.*executor_resources"):
        SparkOnK8S().submit_app(image="a:1", app_path="local:///a.py", executor_resource={})
    with pytest.raises(SparkOnK8SError, match="type object"):
        SparkOnK8S().submit_app(app_arguments=[object()])


def test_the_client_streams_the_log_and_raises_on_failure(namespace, tmp_path, capsys, monkeypatch):
    script = tmp_path / "app.py"
    script.write_text(
        "import os, sys\nprint('got', os.environ['WORD'])\nsys.exit(int(sys.argv[1]))"
    )
    monkeypatch.setenv("SPARK_ON_K8S_APP_WAITER", "log")

    def submit(exit_code):
        return SparkOnK8S(config_file=namespace.kubeconfig).submit_app(
            **namespace.settings,
            app_name=f"exit-{exit_code}",
            app_path="local:///opt/spark/job-files/app.py",
            files=[script],
            app_arguments=[exit_code],
            secret_values={"WORD": "naïve 😀"},
        )

    assert submit(0) == namespace.drivers("exit-0")[0]["metadata"]["name"]
    assert "got naïve 😀" in capsys.readouterr().err
    with pytest.raises(SparkOnK8SError, match=r"\b7\b") as caught:
        submit(7)
    assert (caught.value.exit_code, caught.value.result["status"]) == (3, "Failed")


def test_a_job_file_submits_to_its_own_cluster(namespace, write_job, tmp_path):
    (tmp_path / "app.py").write_text("")
    spec = {"app_path": "local:///opt/spark/job-files/app.py", "files": ["app.py"]}
    cluster = {"config_file": namespace.kubeconfig}
    path = write_job({**namespace.settings, **spec, "app_waiter": "wait"}, kubernetes=cluster)
    pod = JobSpec.from_file(path).submit()
    assert namespace.kubectl("get", "pod", pod, "-o", "jsonpath={.status.phase}") == "Succeeded"
