"""ROS parameters that are declared, validated and documented from the fields of a dataclass."""

import copy
import dataclasses
import typing
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import yaml
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.node import Node

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.events import normalize_action_name

ValueT = TypeVar("ValueT")

_TYPE_NAMES: dict[object, str] = {bool: "true or false", float: "a number", str: "a string"}


class ParameterSpec(NamedTuple):
    """The description and constraints of a parameter.

    Attributes:
        limits: The minimum and maximum of a number.
        choices: The valid values of a string; empty if any is valid.
        is_live: Whether it can be set while the node is configured.
        prefix: If not empty, the field maps each ACTION to the parameter `<prefix>ACTION`.
    """

    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    is_live: bool = False
    prefix: str = ""


def define_parameter(
    default: ValueT,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    is_live: bool = False,
) -> ValueT:
    """Return the dataclass field of a parameter; see `ParameterSpec`."""
    spec = ParameterSpec(description, limits, choices, is_live)
    return dataclasses.field(default=default, metadata={"spec": spec})


def define_per_action_parameter(
    stem: str, description: str, *, limits: tuple[float, float]
) -> Mapping[str, float]:
    """Return a dataclass field that collects the live parameters `<stem>.ACTION`, by action."""
    spec = ParameterSpec(description, limits, is_live=True, prefix=f"{stem}.")
    return dataclasses.field(default_factory=dict, metadata={"spec": spec})


@dataclasses.dataclass(frozen=True)
class NodeSettings:
    """The parameters of every node."""

    autostart: bool = define_parameter(
        True, "Configure and activate at start, with no lifecycle manager."
    )


SettingsT = TypeVar("SettingsT", bound=NodeSettings)


def get_parameter_specs(settings_type: type[NodeSettings]) -> dict[str, ParameterSpec]:
    """Return the specification of each field of `settings_type`, by field name."""
    return {field.name: field.metadata["spec"] for field in dataclasses.fields(settings_type)}


def declare_parameters(
    node: Node, settings_type: type[NodeSettings], given_names: Iterable[str]
) -> None:
    """Declare a parameter for each field, and the per-action parameters among `given_names`."""
    default_settings = settings_type()
    for field_name, spec in get_parameter_specs(settings_type).items():
        descriptor = ParameterDescriptor(
            description=spec.description,
            additional_constraints=", ".join(spec.choices),
            dynamic_typing=True,  # Accepts `3` for `3.0`, and `a,b` for `[a, b]`.
        )
        if spec.limits:
            low, high = map(float, spec.limits)
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        defaults: dict[str, object]
        if spec.prefix:
            defaults = {name: None for name in given_names if name.startswith(spec.prefix)}
        else:
            default = getattr(default_settings, field_name)
            defaults = {field_name: "" if default == () else default}  # ROS has no empty list.
        for name, default in defaults.items():
            if not node.has_parameter(name):
                node.declare_parameter(name, default, copy.copy(descriptor))


def read_parameters(node: Node, settings_type: type[SettingsT]) -> SettingsT:
    """Return the current parameters of `node`. Raises `InputError` if one is invalid."""
    parameters = node.get_parameters_by_prefix("")
    values = {name: parameter.value for name, parameter in parameters.items()}
    return apply_parameter_values(settings_type(), values)


def apply_parameter_values(settings: SettingsT, values: Mapping[str, object]) -> SettingsT:
    """Return `settings` with those of `values` for which it has a field.

    A value of None restores the default. Raises `InputError` if a value is invalid.
    """
    field_types = typing.get_type_hints(type(settings))
    changes: dict[str, Any] = {}
    for name, spec in get_parameter_specs(type(settings)).items():
        if spec.prefix:
            changes[name] = _apply_per_action_values(spec, getattr(settings, name), values)
        elif values.get(name) is not None:
            changes[name] = _validate_value(spec, name, field_types[name], values[name])
        elif name in values:
            changes[name] = getattr(type(settings)(), name)
    return dataclasses.replace(settings, **changes)


def find_override_text(name: str, arguments: Sequence[str]) -> str:
    """Return the unparsed text of the last value that command-line `arguments` give to `name`.

    ROS parses both `y` and `true` as a boolean, so only this text tells them apart.
    """
    texts = [""]
    for option, argument in pairwise(arguments):
        if option in ("-p", "--param"):
            qualified_name, _, text = argument.partition(":=")
            if qualified_name.rpartition(":")[2] == name:
                texts.append(text)
        elif option == "--params-file":
            texts += _find_scalars(yaml.load(Path(argument).read_bytes(), yaml.BaseLoader), name)
    return texts[-1]


def _find_scalars(document: object, key: str) -> list[str]:
    """Return the strings that a nested mapping stores under `key`, at any depth."""
    if not isinstance(document, dict):
        return []
    if isinstance(document.get(key), str):
        return [document[key]]
    return [text for value in document.values() for text in _find_scalars(value, key)]


def _apply_per_action_values(
    spec: ParameterSpec, previous: Mapping[str, object], values: Mapping[str, object]
) -> dict[str, object]:
    by_action = dict(previous)
    for name, value in values.items():
        if name.startswith(spec.prefix):
            action = normalize_action_name(name.removeprefix(spec.prefix), by_action)
            by_action.pop(action, None)
            if value is not None:
                by_action[action] = _validate_value(spec, name, float, value)
    return by_action


def _validate_value(spec: ParameterSpec, name: str, expected_type: type, value: object) -> object:
    """Return `value` as `expected_type`, or raise `InputError` if it violates `spec`."""

    def make_error(expected: str) -> InputError:
        message = f"parameter '{name}' is {value!r}; expected {expected}."
        return InputError(message, ErrorCode.INVALID_ARGUMENT)

    try:
        converted = _convert_value(value, expected_type)
    except (TypeError, ValueError):
        raise make_error(_TYPE_NAMES.get(expected_type, "a list")) from None
    if spec.limits and isinstance(converted, float):
        low, high = spec.limits
        if not low <= converted <= high:
            raise make_error(f"{low} to {high}")
    if spec.choices and converted not in spec.choices:
        raise make_error(f"one of {', '.join(spec.choices)}")
    return converted


def _convert_value(value: object, expected_type: type) -> object:
    if typing.get_origin(expected_type) is tuple:
        items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
        if not isinstance(items, Iterable):
            raise TypeError
        item_type = typing.get_args(expected_type)[0]
        return tuple(item_type(item) for item in items if item != "")
    if expected_type is float and type(value) is int:
        return float(value)
    if type(value) is not expected_type:
        raise TypeError
    return value
