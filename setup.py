"""Adds the generated ROS messages to a pip install; the rest is declared in pyproject.toml."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import setuptools
from setuptools.command.install import install


def find_ros_prefix() -> Path | None:
    """Return where the ROS wheels are, if messages can be generated on this machine."""
    spec = importlib.util.find_spec("ament_package")
    if spec is None or not shutil.which(os.environ.get("CXX", "c++").split()[0]):
        return None
    prefix = Path(spec.origin).parents[4]  # Not sys.prefix: pip builds in an isolated directory.
    return prefix if (prefix / "share" / "rosidl_default_generators").is_dir() else None


class InstallWithMessages(install):
    """Also installs everything that `colcon build` would."""

    def run(self) -> None:
        """Install the Python code, then build with CMake and copy the result over it."""
        super().run()
        build_directory = Path(self.build_base, "cmake").resolve()
        install_directory = build_directory / "installed"
        prefix = str(find_ros_prefix())
        environment = dict(os.environ, AMENT_PREFIX_PATH=prefix, CMAKE_PREFIX_PATH=prefix)
        configure_arguments = [
            "-S.",
            f"-B{build_directory}",
            "-GNinja",
            "-Wno-dev",
            "-DCMAKE_BUILD_TYPE=Release",
        ]
        configure_arguments += [
            f"-DCMAKE_INSTALL_PREFIX={install_directory}",
            f"-DPython3_EXECUTABLE={sys.executable}",
        ]
        for arguments in (configure_arguments, ["--build", build_directory, "--target", "install"]):
            subprocess.run(["cmake", *arguments], env=environment, check=True)
        package = next(install_directory.glob("**/python3*/*-packages/actrec_ros"))
        shutil.copytree(package, Path(self.install_lib, "actrec_ros"), dirs_exist_ok=True)
        ignore_python = shutil.ignore_patterns("python3*")
        shutil.copytree(
            install_directory, self.install_data, dirs_exist_ok=True, ignore=ignore_python
        )


class PlatformDistribution(setuptools.Distribution):
    """Marks the wheel as holding compiled code."""

    def has_ext_modules(self) -> bool:
        """Return true, because the messages are compiled."""
        return True


message_arguments = {
    "cmdclass": {"install": InstallWithMessages},
    "distclass": PlatformDistribution,
}
# A reused build directory would restore deleted files, and refer to a deleted build environment.
with tempfile.TemporaryDirectory() as temporary_directory:
    setuptools.setup(
        options={"build": {"build_base": temporary_directory}},
        **(message_arguments if find_ros_prefix() else {}),
    )
