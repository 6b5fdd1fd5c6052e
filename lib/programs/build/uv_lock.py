"""Installs what a uv.lock, as lib/job/requirements/uv-lock.ts has cut it down, needs here."""

from __future__ import annotations

from typing import Any

from pip._vendor.packaging.requirements import Requirement
from pip._vendor.packaging.specifiers import SpecifierSet
from pip._vendor.packaging.utils import canonicalize_name
from pip_errors import PYTHON, BuildError
from pip_installer import Installer, holds, write_lines

PYPI = "https://pypi.org/simple"


def install_locked(installer: Installer, lock: dict[str, Any]) -> None:
    if not SpecifierSet(lock["python"]).contains(PYTHON, prereleases=True):
        raise BuildError(
            f"uv.lock is for Python {lock['python']}, but the image has {PYTHON}; "
            "change requires-python and run `uv lock`, or use another image"
        )
    packages = lock["packages"]
    declared = [Requirement(line) for line in lock["declared"]]
    locked = [packages[it["package"]] for it in packages[0]["needs"][""] if holds(it.get("marker"))]
    wanted = {canonicalize_name(it.name) for it in declared if holds(it.marker)}
    # uv rewrites markers, so a changed one shows only here. An override may replace a marker.
    stale = (wanted ^ {it["name"] for it in locked}) - set(lock["overridden"])
    if stale:
        raise BuildError(f"uv.lock is out of date about {min(stale)}; run `uv lock`")

    needed = sorted(needed_here(packages), key=lambda it: it["name"], reverse=True)
    for each in needed:
        if each["name"] in installer.provided and "==" in each["requirement"]:
            installer.check_pin(Requirement(each["requirement"]), "run `uv add {}`")
    installer.declare_spark({})
    needed = [each for each in needed if each["name"] not in installer.provided]
    # The Secret's indexes take the place of the lock's, whose hashes still decide.
    indexes = sorted(
        {it["index"] for it in needed if "index" in it}, key=lambda it: (it != PYPI, it)
    )
    if indexes and indexes[0] != PYPI:
        installer.environment.setdefault("PIP_INDEX_URL", indexes[0])
    if indexes[1:]:
        installer.environment.setdefault("PIP_EXTRA_INDEX_URL", " ".join(indexes[1:]))
    links = ["--find-links=wheels"] if any(it.get("is_local") for it in needed) else []
    # pip takes hashes for all packages or for none.
    for has_hashes in (True, False):
        lines = [
            " --hash=".join([each["requirement"], *each["hashes"]])
            for each in needed
            if bool(each["hashes"]) == has_hashes
        ]
        if lines:
            file = write_lines(installer.scratch / "locked.txt", lines)
            installer.install("--no-deps", *links, "-r", file)


def needed_here(packages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The packages that the first one, the project, needs with this Python on this machine."""
    reached = [(0, "")]
    for index, extra in reached:
        for edge in packages[index]["needs"][extra]:
            if holds(edge.get("marker")):
                steps = [(edge["package"], each) for each in ["", *edge["extras"]]]
                reached += [step for step in steps if step not in reached]
    return [packages[index] for index, extra in reached if index and not extra]
