"""Installs a job's Python packages in the build pod: install_requirements.py INPUTS OUT.

The packages go to TARGET, other files of the layer below OUT/root, and their versions to
OUT/versions. Only a failure prints anything.
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import re
import shutil
import site
import sys
import sysconfig
import tempfile
from pathlib import Path

try:
    from pip._vendor.packaging.utils import canonicalize_name
except ImportError as missing:
    sys.exit(
        f"The base image has no pip for {sys.executable}; use an image that has one, such as "
        f"apache/spark with python3 in its tag\n{missing}"
    )

from pip_errors import FULL_DISK, NO_SPACE, BuildError, explain, hide_credentials
from pip_installer import TARGET, Installer, install_listed, run, write_lines
from uv_lock import install_locked


def main(inputs: Path, out: Path, scratch: Path) -> None:
    provided = versions_in_image()
    installer = Installer(inputs, scratch, provided)
    if (inputs / "lock.json").exists():
        install_locked(installer, json.loads((inputs / "lock.json").read_text("utf-8")))
    else:
        install_listed(installer)
    record_versions(out / "versions", provided)
    move_scripts_and_data(installer, out / "root")
    add_to_path(out / "root")
    precompile()


def versions_in_image() -> dict[str, str]:
    jars = " ".join(os.listdir(Path(os.environ.get("SPARK_HOME", "/opt/spark"), "jars")))
    spark = re.search(r"spark-core_[\d.]+-(\d+\.\d+\.\d+)", jars)
    py4j = re.search(r"py4j-([\d.]*\d)", jars)
    if not spark or not py4j:
        raise BuildError("The base image has no jars of Spark in $SPARK_HOME/jars")
    return {"pyspark": spark[1], "pyspark-client": spark[1], "py4j": py4j[1]}


def move_scripts_and_data(installer: Installer, root: Path) -> None:
    """Puts them where the image's own pip would."""
    prefix = Path(sysconfig.get_path("data"))
    for path in set(installer.prefix.rglob("*")) - installer.own_files:
        name = path.relative_to(installer.prefix)
        if not path.is_file() or name.parts[0] in ("lib", "lib64"):
            continue
        content = path.read_bytes()
        if content.startswith(b"#!"):
            python = bytes(installer.prefix / "bin/python")
            path.write_bytes(content.replace(python, os.fsencode(sys.executable)))
        shutil.move(str(path), place_in_layer(root, prefix / name))


def record_versions(file: Path, provided: dict[str, str]) -> None:
    versions = []
    for package in importlib.metadata.distributions(path=[str(TARGET)]):
        name = canonicalize_name(package.metadata["Name"])
        if any(path.parts[0] in ("pyspark", "py4j") for path in package.files or []):
            raise BuildError(f"{name} brings a PySpark of its own, but the image's must be used")
        if name not in provided:
            versions.append(f"{name}=={package.version}")
    write_lines(file, sorted(versions))
    # It holds the URL that a package came from, with any token in it.
    for path in TARGET.glob("*.dist-info/direct_url.json"):
        path.unlink()


def add_to_path(root: Path) -> None:
    """Puts TARGET, and what its own .pth files name, just before the image's packages."""
    first = site.getsitepackages()[0]
    line = (
        f"import site, sys; at = sys.path.index({first!r}); later = sys.path[at:]; "
        f"del sys.path[at:]; site.addsitedir({str(TARGET)!r}); sys.path += later"
    )
    write_lines(place_in_layer(root, Path(first, "00-job-python.pth")), [line])


def precompile() -> None:
    """No run can write here, so each would compile again. Some packages hold files that cannot."""
    workers = min(4, len(os.sched_getaffinity(0)))
    options = ["-q", f"-j{workers}", "--invalidation-mode=unchecked-hash"]
    log = run([sys.executable, "-m", "compileall", *options, str(TARGET)]).stdout
    if re.search(NO_SPACE, log):
        raise BuildError(explain(log, ""))


def place_in_layer(root: Path, path: Path) -> Path:
    # A folder in a layer would replace a link of the base image.
    place = root / path.parent.resolve().relative_to("/") / path.name
    place.parent.mkdir(parents=True, exist_ok=True)
    return place


if __name__ == "__main__":
    os.umask(0o022)
    try:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), Path(folder))
    except BuildError as error:
        sys.exit(str(error))
    except (OSError, ValueError) as error:
        heading = FULL_DISK if re.search(NO_SPACE, str(error)) else "The installation failed"
        sys.exit(f"{heading}\n{hide_credentials(str(error))}")
