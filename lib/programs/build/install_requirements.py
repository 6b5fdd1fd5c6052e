"""Installs a job's Python packages in the build pod: install_requirements.py INPUTS OUT.

The packages go to TARGET, other files of the layer below OUT/root, and their versions to
OUT/versions. Only a failure prints anything.
"""

from __future__ import annotations

import importlib.metadata
import json
import os
import platform
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import unquote, urlsplit

TARGET = Path("/opt/spark/job-python")
SECRET = Path("/opt/spark/build-secret")
PYPI = "https://pypi.org/simple"
PYTHON = platform.python_version()

try:
    import pip
    from pip._vendor.packaging.markers import Marker
    from pip._vendor.packaging.requirements import InvalidRequirement, Requirement
    from pip._vendor.packaging.specifiers import SpecifierSet
    from pip._vendor.packaging.utils import canonicalize_name
except ImportError as missing:
    sys.exit(
        f"The base image has no pip for {sys.executable}; use an image that has one, such as "
        f"apache/spark with python3 in its tag\n{missing}"
    )

# What PySpark's extras stand for. An image has PySpark's code, but not its metadata.
FOR_SQL = ["numpy", "pandas", "pyarrow"]
FOR_CONNECT = [*FOR_SQL, "grpcio", "grpcio-status", "googleapis-common-protos", "zstandard"]
EXTRAS = {"ml": ["numpy"], "mllib": ["numpy"], "sql": FOR_SQL, "connect": FOR_CONNECT}
EXTRAS["pandas-on-spark"] = EXTRAS["pandas_on_spark"] = FOR_SQL

IN_SECRET = "the Secret that build.secret names"
FULL_DISK = "The build pod's disk is full; give the driver more ephemeral-storage, or free the node"
NO_SPACE = r"No space left on device|Disk quota exceeded"
NOT_FOUND = r"No matching distribution|Could not find a version"

# The first cause whose patterns are all in pip's log is the one. The first pattern's lines show it.
CAUSES = [
    ([NO_SPACE], FULL_DISK),
    (
        [r"The user requested \(constraint\) (?:pyspark|py4j)"],
        "A package needs another PySpark than the image's {spark}; "
        "choose a version of it that is made for this Spark",
    ),
    (
        [
            r"(?:gcc|g\+\+|cc|c\+\+|clang)'? failed|Unknown compiler|No CMAKE_\w+_COMPILER|"
            r"can't find Rust compiler|Cargo, the Rust package manager|Python\.h: No such|"
            r"pg_config executable not found|No such file or directory: '[\w-]*(?:cc|\+\+|make)'"
        ],
        "A package has no wheel for Python {python} on {machine}, and the image has no compiler "
        "to build one; choose a version that has a wheel, or build the wheel and name its file",
    ),
    (
        [r"Cannot find command '\w+'"],
        "The image cannot fetch from version control; name an archive's URL or a wheel",
    ),
    ([r"DO NOT MATCH THE HASHES"], "A download does not have the hash that is required of it"),
    (
        [r"CERTIFICATE_VERIFY_FAILED"],
        f"The index's certificate is not trusted; put its authority in {IN_SECRET}, as ca.crt",
    ),
    (
        [r"Could not fetch URL .*: 401 |HTTP error 40[13]"],
        f"The index refused the login; give PIP_INDEX_URL, with user and password, in {IN_SECRET}",
    ),
    (
        [r"Could not fetch URL .*(?:connection error|timed out|too many 5)", r"versions: none"],
        f"The build pod cannot reach the index; name one that it can as PIP_INDEX_URL in {IN_SECRET}",
    ),
    (
        [r"Could not fetch URL .*: 403 ", r"versions: none"],
        f"The index refused access; check the login in {IN_SECRET}",
    ),
    (
        [r"The conflict is caused by"],
        "The requirements contradict each other",
    ),
    ([NOT_FOUND], "The index has no such package or version for Python {python} on {machine}"),
]
TELLING = re.compile(
    r"ERROR: (?!Cannot install|ResolutionImpossible|Exception)|^\s*(?:error: |\w+Error: |× )|"
    r"The user requested| depends on |^\s+(?:Expected|Got) |^\s+\S+(?:==\S+)? (?:from \S+|--hash)"
)


class BuildError(Exception):
    """What the user is told."""


def main(inputs: Path, out: Path, scratch: Path) -> None:
    if int(pip.__version__.split(".")[0]) < 21:
        raise BuildError(f"The base image has pip {pip.__version__}; use an image with 21 or later")
    provided = versions_in_image()
    installer = Installer(inputs, scratch, provided)
    if (inputs / "lock.json").exists():
        install_locked(installer, json.loads((inputs / "lock.json").read_text("utf-8")))
    else:
        install_listed(installer)
    record_versions(out / "versions", provided)
    installer.move_scripts_and_data(out / "root")
    add_to_path(out / "root")
    precompile()


def versions_in_image() -> dict[str, str]:
    jars = " ".join(os.listdir(Path(os.environ.get("SPARK_HOME", "/opt/spark"), "jars")))
    spark = re.search(r"spark-core_[\d.]+-(\d+\.\d+\.\d+)", jars)
    py4j = re.search(r"py4j-([\d.]*\d)", jars)
    if not spark or not py4j:
        raise BuildError("The base image has no jars of Spark in $SPARK_HOME/jars")
    return {"pyspark": spark[1], "pyspark-client": spark[1], "py4j": py4j[1]}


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
        (scratch / "tools").mkdir()
        (scratch / "tools/pip").symlink_to(Path(pip.__file__).parent)
        self.environment = {**os.environ, **logins(scratch), "PYTHONPATH": str(scratch / "tools")}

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

    def run(self, *arguments: str) -> None:
        # Only the most verbose log says that an index refused or could not be reached.
        options = ["-vv", "--no-input", "--no-cache-dir", "--no-compile", "--use-pep517"]
        options += ["--disable-pip-version-check", "--no-color", "--progress-bar=off"]
        command = [str(self.prefix / "bin/python"), "-m", "pip", "install", *options, *arguments]
        result = run(command, cwd=self.inputs, env=self.environment)
        if result.returncode < 0:
            raise BuildError("pip was killed, probably for lack of memory; give the driver more")
        if result.returncode:
            raise BuildError(explain(result.stdout, self.provided["pyspark"]))

    def move_scripts_and_data(self, root: Path) -> None:
        """Puts them where the image's own pip would."""
        prefix = Path(sysconfig.get_path("data"))
        for path in set(self.prefix.rglob("*")) - self.own_files:
            name = path.relative_to(self.prefix)
            if not path.is_file() or name.parts[0] in ("lib", "lib64"):
                continue
            content = path.read_bytes()
            if content.startswith(b"#!"):
                python = bytes(self.prefix / "bin/python")
                path.write_bytes(content.replace(python, os.fsencode(sys.executable)))
            shutil.move(str(path), place_in_layer(root, prefix / name))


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
    installer.run(*arguments)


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
    indexes = sorted({it["index"] for it in needed if "index" in it}, key=lambda it: (it != PYPI, it))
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
            installer.run("--no-deps", *links, "-r", file)


def needed_here(packages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The packages that the first one, the project, needs with this Python on this machine."""
    reached = [(0, "")]
    for index, extra in reached:
        for edge in packages[index]["needs"][extra]:
            if holds(edge.get("marker")):
                steps = [(edge["package"], each) for each in ["", *edge["extras"]]]
                reached += [step for step in steps if step not in reached]
    return [packages[index] for index, extra in reached if index and not extra]


def holds(marker: Marker | str | None) -> bool:
    return not marker or Marker(str(marker)).evaluate({"extra": ""})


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


def write_lines(file: Path, lines: list[str]) -> str:
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return str(file)


def run(command: list[str], **options: Any) -> subprocess.CompletedProcess[str]:
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    return subprocess.run(command, stdin=subprocess.DEVNULL, check=False, **output, **options)


def explain(log: str, spark: str) -> str:
    """The cause and the fix, and then the lines of pip's log that bear on it."""
    # Credentials go first, since a shortened line might hold half of one.
    log = re.sub(r" \(from -[rc] \S+ \(line \d+\)\)", "", hide_credentials(log))
    sign, cause = next(
        ((signs[0], cause) for signs, cause in CAUSES if all(re.search(it, log) for it in signs)),
        (r"^ERROR", "pip could not install the requirements"),
    )
    told = re.split(r"^(?:Exception information:|Traceback)", log, flags=re.M)[0].splitlines()
    lines = [it for it in told if re.search(sign, it) or TELLING.search(it)]
    if not any(re.search(sign, it) for it in lines):
        lines += [it for it in log.splitlines() if re.search(sign, it)][-1:]
    lines = lines or log.splitlines()
    shown = list(dict.fromkeys(shorten(line.strip()) for line in lines if line.strip()))
    headline = cause.format(python=PYTHON, machine=platform.machine(), spark=spark)
    return "\n".join([headline, *shown[-12:]])


def shorten(line: str) -> str:
    """Keeps the end too, where a list of versions has the newest."""
    return line if len(line) <= 400 else f"{line[:200]} ... {line[-195:]}"


def secret_files() -> dict[str, str]:
    paths = [path for path in SECRET.glob("*") if path.is_file()]
    return {path.name: path.read_text("utf-8", "replace").strip() for path in paths}


def credentials() -> Iterator[str]:
    settings = {key: it for key, it in os.environ.items() if re.match(r"(?i)pip_|\w+_proxy", key)}
    for name, value in {**settings, **secret_files()}.items():
        if name not in settings:
            yield value
        yield from re.findall(r"password\s+(\S+)", value)
        for login, rest in re.findall(r"://(?:(\S*)@)?[^/\s]*(\S*)", value):
            yield login.split(":", 1)[-1]
            # Some indexes take a token in the path or the query.
            yield from (part for part in re.split(r"[/?&=]", rest) if len(part) >= 12)


def hide_credentials(text: str) -> str:
    text = re.sub(r"(?<=://)[^/\s]*@", "****@", text)
    known = {form for it in credentials() for form in (it, unquote(it)) if len(form) >= 4}
    for credential in sorted(known, key=len, reverse=True):
        text = text.replace(credential, "****")
    return text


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
