"""The arguments of the operators that are settings of the job, and how Jinja treats them."""

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from spark_on_k8s._settings import PREFIXED, FileContents, PodTemplate
from spark_on_k8s.client import ExecutorInstances, PodResources

if TYPE_CHECKING:
    from airflow.sdk import BaseOperator
else:
    try:
        from airflow.sdk import BaseOperator
    except ImportError:  # Airflow 2
        from airflow.models import BaseOperator


class JobOperator(BaseOperator):
    """Holds a job's settings. Each is a template field, and None leaves it at its default."""

    # Airflow finds arguments by the signature, for `default_args` and for `partial`.
    def __init__(
        self,
        *,
        image: str | None = None,
        build: Mapping[str, str] | None = None,
        app_path: str | None = None,
        app_name: str | None = None,
        namespace: str | None = None,
        service_account: str | None = None,
        class_name: str | None = None,
        packages: Sequence[str] | None = None,
        spark_requirements: str | os.PathLike[str] | Sequence[str] | None = None,
        app_arguments: Sequence[Any] | None = None,
        spark_conf: Mapping[str, Any] | None = None,
        spark_conf_from_secrets: Mapping[str, Mapping[str, str]] | None = None,
        spark_env: Mapping[str, Any] | None = None,
        env_from_secrets: Mapping[str, Mapping[str, str]] | None = None,
        secret_values: Mapping[str, str] | None = None,
        expand_env: bool | None = None,
        files: Sequence[str | os.PathLike[str]] | None = None,
        driver_resources: PodResources | Mapping[str, Any] | None = None,
        executor_resources: PodResources | Mapping[str, Any] | None = None,
        executor_instances: ExecutorInstances | Mapping[str, Any] | None = None,
        local_mode: bool | None = None,
        short_job: bool | None = None,
        image_pull_policy: str | None = None,
        startup_timeout: int | str | None = None,
        max_runtime: int | str | None = None,
        alerts: Mapping[str, Any] | None = None,
        ui_reverse_proxy: bool | None = None,
        record_metrics: bool | None = None,
        spark_queue: Mapping[str, str] | None = None,
        driver_node_selector: Mapping[str, str] | None = None,
        executor_node_selector: Mapping[str, str] | None = None,
        driver_labels: Mapping[str, str] | None = None,
        executor_labels: Mapping[str, str] | None = None,
        driver_annotations: Mapping[str, str] | None = None,
        executor_annotations: Mapping[str, str] | None = None,
        driver_env_vars_from_secrets: Sequence[str] | None = None,
        driver_pod_template: PodTemplate | None = None,
        driver_container_name: str | None = None,
        executor_pod_template: PodTemplate | None = None,
        executor_pod_template_path: str | None = None,
        volumes: Sequence[Any] | None = None,
        driver_volume_mounts: Sequence[Any] | None = None,
        executor_volume_mounts: Sequence[Any] | None = None,
        driver_tolerations: Sequence[Any] | None = None,
        driver_init_containers: Sequence[Any] | None = None,
        driver_host_aliases: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> None:
        arguments = locals()
        super().__init__(**kwargs)
        for name in JobOperator.template_fields:
            setattr(self, name, arguments[name])

    template_fields: Sequence[str] = tuple(inspect.getfullargspec(__init__).kwonlyargs)

    def job_settings(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in JobOperator.template_fields}
        for name in PREFIXED:
            settings[name] = settings.pop(f"spark_{name}")
        return {**settings, "app_name": settings["app_name"] or f"{self.dag_id}-{self.task_id}"}

    def render_template(self, content: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(content, FileContents):
            return content
        if isinstance(content, os.PathLike):
            content = os.fspath(content)
        return super().render_template(content, *args, **kwargs)
