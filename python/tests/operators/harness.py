"""Does what Airflow's scheduler would, on both major versions."""

import functools
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timezone

import airflow
import sqlalchemy
from airflow.models.dagbag import DagBag
from airflow.models.taskinstance import TaskInstance, clear_task_instances
from airflow.utils.session import create_session

AIRFLOW_3 = airflow.__version__ >= "3"
DATE = datetime(2026, 5, 6, tzinfo=timezone.utc)

if AIRFLOW_3:
    from airflow.sdk import DAG
    from airflow.sdk.definitions.dag import _run_task
    from airflow.sdk.execution_time import supervisor

    # Otherwise each task builds the API server anew, which takes longer than the task.
    supervisor.in_process_api_server = functools.cache(supervisor.in_process_api_server)
else:
    from airflow.models.dag import DAG, _run_task


def new_dag(**kwargs):
    return DAG("test", start_date=DATE, schedule=None, **kwargs)


def run_dag(dag):
    """Runs a DAG to its end, and returns each task's state."""
    run = dag.test(**{"logical_date" if AIRFLOW_3 else "execution_date": DATE})
    return {ti.task_id: ti.state for ti in run.get_task_instances()}


def start(function, dag):
    return subprocess.Popen([sys.executable, __file__, function.__name__, dag.dag_id])


@contextmanager
def worker(dag, run=run_dag):
    """Runs a DAG in a process that gets SIGKILL when the block ends, and marks it for retry."""
    with start(run, dag) as process:
        try:
            yield process
        finally:
            process.kill()
    with only_task_instance(dag) as (ti, session):
        ti.state = "up_for_retry"
        session.execute(sqlalchemy.text("DELETE FROM xcom WHERE dag_id = :id"), {"id": dag.dag_id})


def defer_all(dag):
    """Runs each task until it defers, which leaves its trigger in the database."""
    dag.test(**{"logical_date" if AIRFLOW_3 else "execution_date": DATE}, mark_success_pattern=".*")
    for task in dag.tasks:
        with only_task_instance(dag, task_id=task.task_id) as (ti, session):
            ti.state = "scheduled"
            session.commit()
            if AIRFLOW_3:
                _run_task(ti=ti, task=task)
            else:
                ti.task = task
                _run_task(ti=ti, session=session)


def run_triggerer(_):
    from airflow.jobs.job import Job, run_job
    from airflow.jobs.triggerer_job_runner import TriggererJobRunner

    runner = TriggererJobRunner(job=Job())
    runner.register_signals()
    run_job(job=runner.job, execute_callable=runner._execute)


@contextmanager
def triggerer(dag):
    """Airflow's own triggerer, which is shut down when the block ends."""
    with start(run_triggerer, dag) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def only_task_instance(dag, **filters):
    with create_session() as session:
        ti = session.query(TaskInstance).filter_by(dag_id=dag.dag_id, **filters).one()
        yield ti, session


def mark(dag, state, **filters):
    with only_task_instance(dag, **filters) as (ti, session):
        ti.set_state(state, session=session)


def clear(dag, **filters):
    with only_task_instance(dag, **filters) as (ti, session):
        clear_task_instances([ti], session, **({} if AIRFLOW_3 else {"dag": dag}))


def begin_try(dag):
    with only_task_instance(dag) as (ti, _):
        ti.try_number += 1
        ti.state = "scheduled"


def run_next_try(dag):
    """Runs the DAG's one task again in the same DAG run, and returns its state."""
    begin_try(dag)
    with only_task_instance(dag) as (ti, session):
        if AIRFLOW_3:
            _run_task(ti=ti, task=dag.tasks[0], run_triggerer=True)
        else:
            ti.task = dag.tasks[0]
            _run_task(ti=ti, inline_trigger=True, session=session)
        return ti.state


def stored(table, dag):
    """The rows that Airflow keeps about a DAG."""
    with create_session() as session:
        query = sqlalchemy.text(f"SELECT * FROM {table} WHERE dag_id = :id")
        return session.execute(query, {"id": dag.dag_id}).mappings().all()


def until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


if __name__ == "__main__":
    function, dag_id = sys.argv[1:]
    globals()[function](DagBag(include_examples=False).dags[dag_id])
