"""Builds every stand-in ahead of the tests, where ROS is installed."""

from importlib.util import find_spec

from test.standins import SOURCE_DIRECTORY, get_environment

if find_spec("ament_package"):
    get_environment(*{message.parent.name for message in SOURCE_DIRECTORY.glob("*/*.msg")})
