"""Typed values from the nodes of a hand-edited YAML file, with errors that name the line.

Nodes are used instead of constructed values so that a name such as `01` or `no` stays text, and
so that duplicate keys are detected.
"""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import yaml

from actrec_ros.core.errors import ErrorCode, InputError

_MAX_FILE_BYTES = 2**18

_ResultT = TypeVar("_ResultT")


class NodeError(Exception):
    """An invalid node. `read_yaml_file` converts it to an `InputError`."""

    def __init__(self, node: yaml.Node | None, cause: str, code: ErrorCode | None = None) -> None:
        super().__init__(f"line {node.start_mark.line + 1 if node else 1}: {cause}.")
        self.code = code


def read_yaml_file(
    path: Path, parse: Callable[[yaml.Node | None], _ResultT], code: ErrorCode
) -> _ResultT:
    """Return `parse` of a file's root node, which is None for an empty file.

    Raises:
        InputError: With the path, the line and the cause. `code` is that of invalid content.
    """
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise InputError(
                f"the file may hold at most {_MAX_FILE_BYTES // 1024} KiB.",
                ErrorCode.LIMIT_EXCEEDED,
            )
        return parse(yaml.compose(content, yaml.BaseLoader))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", ErrorCode.UNREADABLE_FILE) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not YAML: {' '.join(str(error).split())}", code) from error
    except NodeError as error:
        raise InputError(f"{path}: {error}", error.code or code) from error
    except InputError as error:
        raise error.with_prefix(path) from error


def parse_mapping(
    node: yaml.Node | None, description: str, normalize_key: Callable[[str], str] = str
) -> dict[str, yaml.Node]:
    """Return a mapping's values by key. `description` names the node in errors."""
    if not isinstance(node, yaml.MappingNode):
        raise NodeError(node, f"{description} must hold `name: value` lines")
    entries = {}
    for key_node, value_node in node.value:
        key = normalize_key(parse_text(key_node, f"a name in {description}"))
        if key in entries:
            raise NodeError(key_node, f"{description} has {key} twice")
        entries[key] = value_node
    return entries


def parse_fields(
    node: yaml.Node | None, description: str, required_keys: tuple[str, ...] = ()
) -> dict[str, yaml.Node]:
    """Return a mapping's values by key, in lower case with underscores between words."""
    fields = parse_mapping(node, description, _normalize_field_name)
    if "<<" in fields:  # YAML's merge key, with which entries share values
        fields = parse_mapping(fields.pop("<<"), description, _normalize_field_name) | fields
    if missing_keys := [key for key in required_keys if key not in fields]:
        raise NodeError(node, f"{description} has no {', '.join(missing_keys)}")
    return fields


def parse_text(node: yaml.Node, description: str) -> str:
    """Return a scalar that is not empty."""
    if not isinstance(node, yaml.ScalarNode) or not node.value.strip():
        raise NodeError(node, f"{description} must be one value")
    return str(node.value).strip()


def parse_number(node: yaml.Node, description: str) -> float:
    """Return a scalar as a finite number."""
    text = parse_text(node, description)
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise NodeError(node, f"{description} has {text[:40]!r} where a number is expected")


def _normalize_field_name(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())
