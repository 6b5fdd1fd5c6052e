"""Copies Spark's zipped Python libraries into a layer, with bytecode beside each source.

Python cannot cache bytecode in a zip file, so each driver and executor would compile PySpark anew.
Another version of Python skips this bytecode, and reads the source.
"""

import os
import py_compile
import sys
import tempfile
import zipfile
from pathlib import Path


def precompile(library: Path, copy: Path, scratch: Path) -> None:
    source, bytecode = scratch / "source.py", scratch / "source.pyc"
    copy.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(library) as original, zipfile.ZipFile(copy, "w") as compiled:
        names = set(original.namelist())
        for name in original.namelist():
            content = original.read(name)
            compiled.writestr(name, content)
            if not name.endswith(".py") or name + "c" in names:
                continue
            source.write_bytes(content)
            mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
            if py_compile.compile(
                str(source), str(bytecode), str(library / name), invalidation_mode=mode
            ):
                compiled.writestr(name + "c", bytecode.read_bytes())


def main(root: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for library in Path(os.environ["SPARK_HOME"], "python/lib").glob("*.zip"):
            precompile(library, root / library.resolve().relative_to("/"), Path(scratch))


main(Path(sys.argv[1]))
