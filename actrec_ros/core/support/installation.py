"""Commands for error messages, spelt so that they work in the user's kind of installation."""

import os
import shlex
import shutil
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

_ROS_MODULES = ("rclpy", "actrec_ros.msg", "actrec_ros.srv", "actrec_ros.action")
# The distribution that provides a module, where the two names differ.
_DISTRIBUTIONS = {
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


def format_install_command(*requirements: str) -> str:
    """Return the shell command that installs `requirements` for the running interpreter."""
    python = _format_program(Path(sys.executable))
    command = f"{python} -m pip install"
    if sys.prefix == sys.base_prefix:
        if Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").is_file():  # PEP 668
            command = f"PIP_BREAK_SYSTEM_PACKAGES=1 {command} --user"
        elif not os.access(sysconfig.get_path("purelib"), os.W_OK):
            command += " --user"
    elif not any(metadata.distributions(name="pip")):  # uv and pipx make environments without pip
        command = f"{python} -m ensurepip && {command}"
    # A ROS installation's compiled modules, such as cv_bridge, break if pip replaces NumPy.
    numpy = next(iter(metadata.distributions(name="numpy")), None)
    if numpy and (sys.prefix == sys.base_prefix or _find_colcon_program()):
        requirements = (*requirements, f"numpy=={numpy.version}")
    return f"{command} {shlex.join(requirements)}"


def format_actrec_command(arguments: str = "") -> str:
    """Return the shell command that runs `actrec` with `arguments` in this installation."""
    script = Path(sysconfig.get_path("scripts"), "actrec")
    if _find_colcon_program():
        program = "ros2 run actrec_ros actrec"
    elif script.is_file():
        program = _format_program(script)
    else:
        program = f"{_format_program(Path(sys.executable))} -m actrec_ros"
    return f"{program} {arguments}".rstrip()


def describe_missing_package(error: ModuleNotFoundError) -> str:
    """Return the error's message, followed by how to install what is missing."""
    name = error.name or ""
    module = name.partition(".")[0]
    if name in _ROS_MODULES or module == "rclpy" or module.endswith(("_msgs", "_srvs")):
        return f"{error}. This needs ROS 2: source its workspace, or see docs/install.md."
    if module in ("", "actrec_ros"):
        return f"{error}. The installation is incomplete; see docs/install.md."
    return f"{error}. Run: {format_install_command(_DISTRIBUTIONS.get(module, module))}"


def _find_colcon_program() -> Path | None:
    """Return `actrec` in a sourced colcon workspace, which does not put it on the PATH."""
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    # A pip installation with the ROS wheels has the same layout, but no `ros2` command.
    if not shutil.which("ros2"):
        return None
    programs = (Path(prefix, "lib", "actrec_ros", "actrec") for prefix in prefixes)
    return next((program for program in programs if program.is_file()), None)


def _format_program(path: Path) -> str:
    """Return the program's bare name if the PATH finds this file, otherwise its quoted path."""
    found = shutil.which(path.name)
    return path.name if found and Path(found) == path else shlex.quote(str(path))
