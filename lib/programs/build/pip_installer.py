"""Runs pip for a Spark image, without ever installing a second PySpark."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import venv
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import pip
from pip._vendor.packaging.markers import Marker
from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
from pip._vendor.packaging.utils import canonicalize_name
from pip_errors import IN_SECRET, SECRET, BuildError, explain, secret_files

TARGET = Path("/opt/spark/job-python")
INDEX_OPTION = r"(?m)^--(?:(?:extra-)?index-url|find-links|trusted-host|no-index)\b.*"

# What PySpark's extras stand for. An image has PySpark's code, but not its metadata.
FOR_SQL = ["numpy", "pandas", "pyarrow"]
FOR_CONNECT = [*FOR_SQL, "grpcio", "grpcio-status", "googleapis-common-protos", "zstandard"]
EXTRAS = {"ml": ["numpy"], "mllib": ["numpy"], "sql": FOR_SQL, "connect": FOR_CONNECT}
EXTRAS["pandas-on-spark"] = EXTRAS["pandas_on_spark"] = FOR_SQL


class Installer:
    """Runs the image's pip in a virtual environment whose packages are in TARGET.

    Unlike with --target, pip then respects what is installed, so PySpark can be declared to be
    there. It also sees none of the image's packages, and nothing is externally managed.
    """

    def __init__(self, inputs: Path, scratch: Path, provided: dict[str, str]) -> None:
        self.inputs, self.scratch, self.provided = inputs, scratch, provided
        self.prefix = scratch / "venv"
        venv.EnvBuilder(symlinks=True).create(self.prefix)
        (packages,) = self.prefix.glob("lib/*/site-packages")
        packages.rmdir()
        packages.symlink_to(TARGET)
        self.own_files = set(self.prefix.rglob("*"))
        self.environment = {**os.environ, **logins(scratch), "PYTHONPATH": ""}

    def declare_spark(self, extras: dict[str, list[str]]) -> None:
        for name, version in self.provided.items():
            lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            for extra, needs in extras.items() if name == "pyspark" else []:
                lines.append(f"Provides-Extra: {extra}")
                lines += [f'Requires-Dist: {need}; extra == "{extra}"' for need in needs]
            folder = TARGET / f"{name.replace('-', '_')}-{version}.dist-info"
            folder.mkdir()
            write_lines(folder / "METADATA", lines)

    def check_pin(self, wanted: Requirement, fix: str) -> None:
        name = canonicalize_name(wanted.name)
        version = self.provided.get(name)
        if version and (wanted.url or version not in wanted.specifier):
            raise BuildError(
                f"The requirements ask for {name}{wanted.specifier or ' from a URL'}, but the "
                f"image has {version}, which Spark needs; {fix.format(f'{name}=={version}')}, "
                "or use an image of that version"
            )

    def install(self, *arguments: str) -> None:
        tools = self.scratch / "tools"
        if not tools.exists():
            tools.mkdir()
            self.provide_pip(tools)
            self.environment["PYTHONPATH"] = str(tools)
        python = str(self.prefix / "bin/python")
        self.run_pip(python, "install", "--no-compile", "--use-pep517", *arguments)

    def provide_pip(self, tools: Path) -> None:
        """The pip 20 of Spark 3.5's images knows neither today's wheels nor how to resolve."""
        if int(pip.__version__.split(".")[0]) >= 22:
            (tools / "pip").symlink_to(Path(pip.__file__).parent)
            return
        text = "".join(path.read_text("utf-8") for path in self.inputs.glob("requirements.txt"))
        file = write_lines(self.scratch / "pip.txt", [*re.findall(INDEX_OPTION, text), "pip>=22"])
        try:
            self.run_pip(sys.executable, "download", "--only-binary=pip", f"-d{tools}", "-r", file)
        except BuildError as error:
            reason = f"The image's pip {pip.__version__} is too old, and no newer one was found"
            raise BuildError(f"{reason}\n{error}") from None
        with zipfile.ZipFile(next(tools.glob("pip-*.whl"))) as wheel:
            wheel.extractall(tools, [name for name in wheel.namelist() if name.startswith("pip/")])

    def run_pip(self, python: str, *arguments: str) -> None:
        # Only the most verbose log says that an index refused or could not be reached.
        options = ["-vv", "--no-input", "--no-cache-dir", "--no-color", "--progress-bar=off"]
        command = [python, "-m", "pip", *arguments, *options, "--disable-pip-version-check"]
        result = run(command, cwd=self.inputs, env=self.environment)
        if result.returncode < 0:
            raise BuildError("pip was killed, probably for lack of memory; give the driver more")
        if result.returncode:
            raise BuildError(explain(result.stdout, self.provided["pyspark"]))


def logins(scratch: Path) -> dict[str, str]:
    """Variables for the Secret's files. A login in an index's URL serves all of its host."""
    files = {"PIP_CONFIG_FILE": SECRET / "pip.conf", "PIP_CERT": SECRET / "ca.crt"}
    variables = {name: str(path) for name, path in files.items() if path.exists()}
    indexes = " ".join(os.environ.get(f"PIP_{kind}INDEX_URL", "") for kind in ("", "EXTRA_"))
    lines = [
        f"machine {url.hostname} login {unquote(url.username)} password {unquote(url.password)}"
        for url in map(urlsplit, indexes.split())
        if url.username and url.password and not re.search(r"[\s\"'\\#]", unquote(url.netloc))
    ]
    if (SECRET / ".netrc").exists():
        lines.append((SECRET / ".netrc").read_text("utf-8"))
    if lines:
        variables["NETRC"] = write_lines(scratch / "netrc", lines)
    # A Secret that was made from a file or with echo ends in a line break.
    trimmed = {name: os.environ[name].strip() for name in secret_files() if name in os.environ}
    return {**trimmed, **variables}


def install_listed(installer: Installer) -> None:
    files = sorted(installer.inputs.glob("*.txt"))
    text = "".join(path.read_text("utf-8") for path in files)
    for name in re.findall(r"\$\{(\w+)\}", text):
        if not os.environ.get(name):
            raise BuildError(f"The requirements use ${{{name}}}; add that key to {IN_SECRET}")
    # In order of name from the end, so that PySpark is blamed before py4j.
    for line in sorted(text.splitlines(), key=str.lower, reverse=True):
        try:
            wanted = Requirement(line.split(" --")[0])
        except InvalidRequirement:
            continue
        if holds(wanted.marker):
            installer.check_pin(wanted, "remove that line, write {}")
    # With hashes, every package is listed already, and pip would refuse any other.
    installer.declare_spark({extra: [] for extra in EXTRAS} if "--hash" in text else EXTRAS)
    pins = [f"{name}=={version}" for name, version in installer.provided.items()]
    arguments = ["-c", write_lines(installer.scratch / "image.txt", pins)]
    for path in files:
        arguments += ["-c" if path.name == "constraints.txt" else "-r", path.name]
    installer.install(*arguments)


def holds(marker: Marker | str | None) -> bool:
    return not marker or Marker(str(marker)).evaluate({"extra": ""})


def write_lines(file: Path, lines: list[str]) -> str:
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return str(file)


def run(command: list[str], **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", **options
    )
