"""Says why pip failed, and keeps credentials out of what is said."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path
from typing import Iterator
from urllib.parse import unquote

SECRET = Path("/opt/spark/build-secret")
PYTHON = platform.python_version()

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
        [r"is not a trusted or secure host", NOT_FOUND],
        "pip passes over an index without HTTPS; add --trusted-host to the requirements, "
        f"or PIP_TRUSTED_HOST to {IN_SECRET}",
    ),
    (
        [r"Could not fetch URL .*: 401 |HTTP error 40[13]"],
        f"The index refused the login; give PIP_INDEX_URL, with user and password, in {IN_SECRET}",
    ),
    (
        [r"Could not fetch URL .*(?:connection error|timed out|too many 5)", r"versions: none"],
        f"The build pod cannot reach the index; name another as PIP_INDEX_URL in {IN_SECRET}",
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
    r"ERROR: (?!Cannot install|ResolutionImpossible|Exception)|^\s*(?:error: |\w+Error: |\u00d7 )|"
    r"The user requested| depends on |^\s+(?:Expected|Got) |^\s+\S+(?:==\S+)? (?:from \S+|--hash)"
)


class BuildError(Exception):
    """What the user is told."""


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
