"""Middleware settings, which must be in a process's environment before ROS is initialised."""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from actrec_ros.core.errors import ErrorCode, InputError

_OLD_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_PROFILE_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
_KILTED_RCLPY_MAJOR_VERSION = 9
_PRIVATE_DOMAINS = range(30, 100)
_FIRST_LOCK_PORT = 22119  # ROS's domain_coordinator locks the same ports.


def find_config_file(name: str) -> Path:
    """Return an entry of the package's `config` directory, in a checkout or an installation.

    Raises `InputError` if it is not installed.
    """
    ancestors = Path(__file__).resolve().parents[3:]
    installed = [prefix / "share/actrec_ros/config" for prefix in ancestors]
    for directory in (ancestors[0] / "config", *installed):
        if (directory / name).exists():
            return directory / name
    message = f"config/{name} is not installed; reinstall actrec_ros."
    raise InputError(message, ErrorCode.MISSING_PACKAGE)


def get_profile_variables() -> tuple[str, ...]:
    """Return the environment variables through which this ROS release takes a Fast DDS profile.

    Humble and Jazzy read only the old variable. Later releases warn at every start if it is set.
    """
    try:
        major_version = int(metadata.version("rclpy").partition(".")[0])
    except metadata.PackageNotFoundError:
        major_version = 0
    if major_version >= _KILTED_RCLPY_MAJOR_VERSION:
        return (_PROFILE_VARIABLE,)
    return _OLD_PROFILE_VARIABLE, _PROFILE_VARIABLE


def get_loopback_environment() -> dict[str, str]:
    """Return the variables that keep all of a process's ROS traffic on this computer."""
    return {
        _OLD_PROFILE_VARIABLE: "",  # A user's profile must not take precedence.
        **dict.fromkeys(get_profile_variables(), str(find_config_file("fastdds_loopback.xml"))),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_DISCOVERY_SERVER": "",
        "ROS_STATIC_PEERS": "",
    }


def get_large_image_environment(environment: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return the variables that enlarge the buffers for raw images.

    The result is empty if `environment` or the working directory already selects a transport.
    """
    transport_variables = (
        _OLD_PROFILE_VARIABLE,
        _PROFILE_VARIABLE,
        "FASTDDS_BUILTIN_TRANSPORTS",
        "ROS_DISCOVERY_SERVER",
    )
    if (
        any(environment.get(name) for name in transport_variables)
        or environment.get("ROS_LOCALHOST_ONLY") == "1"
        or environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
        or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))
    ):
        return {}
    profile = find_config_file("fastdds_large_images.xml")
    return dict.fromkeys(get_profile_variables(), str(profile))


def get_large_image_advice(middleware: str) -> str:
    """Return how to stop the RMW implementation `middleware` from losing raw images."""
    if "fastrtps" in middleware or "fastdds" in middleware:
        setting = f"{get_profile_variables()[0]}={find_config_file('fastdds_large_images.xml')}"
        return f"Raw images overflow Fast DDS's buffers: start the camera's driver with {setting}."
    return (
        f"Raw images may overflow the buffers of {middleware}: have the camera's driver publish "
        "reliably, or enlarge them as its manual says (for UDP, also sysctl net.core.rmem_max)."
    )


@contextmanager
def acquire_private_domain() -> Iterator[int]:
    """Lock and yield a ROS domain id that no other demo or test on this computer is using."""
    for domain in _PRIVATE_DOMAINS:
        with socket.socket() as lock:
            try:
                lock.bind(("127.0.0.1", _FIRST_LOCK_PORT + domain))
            except OSError:
                continue
            yield domain
            return
    message = "every private ROS domain is in use; stop some demos or tests."
    raise InputError(message, ErrorCode.LIMIT_EXCEEDED)
