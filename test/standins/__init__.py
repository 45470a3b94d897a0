"""Stand-ins for other projects' message packages: the same names, and the same bytes on the wire.

Nested boxes and points are flattened to arrays, because each message type adds to the build time.
`hri_msgs.humble` is `hri_msgs` with the older `Gesture`. Each package is built once, and cached.
"""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

SOURCE_DIRECTORY = Path(__file__).parent
CACHE_DIRECTORY = SOURCE_DIRECTORY.parents[1] / ".standins_cache"
MANIFEST = """<package format="3"><name>{}</name><version>0.0.0</version>
<description>A stand-in for tests.</description><license>Apache-2.0</license>
<maintainer email="nobody@example.org">nobody</maintainer>
<member_of_group>rosidl_interface_packages</member_of_group>
<export><build_type>ament_cmake</build_type></export></package>"""


def read_definitions(name):
    """Return the text of each of a stand-in's messages, by message name."""
    directories = dict.fromkeys((name.partition(".")[0], name))
    return {
        path.stem: path.read_text()
        for directory in directories
        for path in sorted((SOURCE_DIRECTORY / directory).glob("*.msg"))
    }


def get_environment(*names):
    """Return the variables with which a new process finds these stand-ins."""
    directories = {
        "PYTHONPATH": [_find_python_directory(name) for name in names],
        "LD_LIBRARY_PATH": [_ensure_built(name) / "lib" for name in names],
    }
    return {
        variable: os.pathsep.join(filter(None, [*map(str, paths), os.environ.get(variable)]))
        for variable, paths in directories.items()
    }


def use_in_children(monkeypatch, *names):
    """Make stand-ins importable in the processes that this test starts."""
    for variable, value in get_environment(*names).items():
        monkeypatch.setenv(variable, value)


def use(monkeypatch, *names):
    """As `use_in_children`, and also make them importable in this process, permanently."""
    use_in_children(monkeypatch, *names)
    for name in names:
        _load(name)


@cache
def _load(name):
    sys.path.insert(0, str(_find_python_directory(name)))
    # LD_LIBRARY_PATH is read only at start, but a library that is already loaded is found by name.
    for suffix in ("generator_c", "typesupport_*c", "generator_py"):
        libraries = (_ensure_built(name) / "lib").glob(f"*__rosidl_{suffix}.so")
        for library in sorted(libraries, reverse=True):
            ctypes.CDLL(str(library))


def _find_python_directory(name):
    return next(_ensure_built(name).glob("lib/python*/*-packages"))


@cache
def _ensure_built(name):
    """Return the stand-in's installation prefix."""
    ros_prefix = Path(find_spec("ament_package").origin).parents[4]
    cmake_text = (SOURCE_DIRECTORY / "CMakeLists.txt").read_text()
    inputs = repr((read_definitions(name), cmake_text, sys.version, str(ros_prefix)))
    prefix = CACHE_DIRECTORY / f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"
    CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE_DIRECTORY / f"{name}.lock"):
        if not (prefix / "done").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            _build(name, prefix, ros_prefix)
            (prefix / "done").touch()
    return prefix


def _build(name, prefix, ros_prefix):
    package = name.partition(".")[0]
    source = prefix / "source"
    (source / "msg").mkdir(parents=True)
    for message, text in read_definitions(name).items():
        (source / "msg" / f"{message}.msg").write_text(text)
    (source / "package.xml").write_text(MANIFEST.format(package))
    shutil.copy(SOURCE_DIRECTORY / "CMakeLists.txt", source)
    variables = os.environ | {
        "AMENT_PREFIX_PATH": str(ros_prefix),
        "CMAKE_PREFIX_PATH": str(ros_prefix),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    configure = ["-S.", "-Bbuild", f"-DPACKAGE={package}", "-DBUILD_TESTING=OFF"]
    configure += [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}"]
    for arguments in (configure, ["--build", "build", "-j2", "--target", "install"]):
        result = subprocess.run(
            ["cmake", *arguments], cwd=source, env=variables, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stdout + result.stderr
    shutil.rmtree(source)
