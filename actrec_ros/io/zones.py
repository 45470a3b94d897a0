"""The zones file: YAML or JSON with a polygon for each zone. See docs/formats.md."""

import re
from pathlib import Path

import cv2
import numpy as np
import yaml

from actrec_ros.core.errors import ErrorCode
from actrec_ros.core.support.arrays import FloatArray
from actrec_ros.geometry.yaml_nodes import (
    NodeError,
    parse_fields,
    parse_mapping,
    parse_number,
    parse_text,
    read_yaml_file,
)
from actrec_ros.geometry.zones import Zone, ZoneSpace

_SPACES = {"image": ZoneSpace.IMAGE, "pixels": ZoneSpace.IMAGE, "floor": ZoneSpace.FLOOR}
_POLYGON_KEYS = (*_SPACES, "polygon", "points", "corners", "vertices")
_SPACE_KEYS = ("space", "frame", "coordinates")
_LYING_KEYS = ("lying_expected", "expect_lying", "lying_allowed", "allow_lying", "lying")
_ZONE_KEYS = {"name", "description", "comment", *_POLYGON_KEYS, *_SPACE_KEYS, *_LYING_KEYS}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1", "expected", "allowed"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0", "unexpected"), False),
}
_MAX_CORNER_COUNT = 256
_MAX_COORDINATE = 1e6
# Plausible areas, which detect fractions given as pixels, and pixels or centimetres as metres.
_MIN_IMAGE_AREA_PX2 = 16.0
_MAX_FLOOR_AREA_M2 = 2500.0


def read_zones(path: Path | str) -> tuple[Zone, ...]:
    """Read a zones file. Invalid content raises `InputError` with the path, line and cause."""
    return read_yaml_file(Path(path), _parse_zones, ErrorCode.INVALID_ZONES)


def _parse_zones(root: yaml.Node | None) -> tuple[Zone, ...]:
    """Parse zones by name or as a list, at the top level or under `zones`."""
    default_space = None
    if isinstance(root, yaml.MappingNode) and "zones" in (fields := parse_fields(root, "the file")):
        if unknown_keys := fields.keys() - {"zones", *_SPACE_KEYS}:
            key = min(unknown_keys)
            raise NodeError(fields[key], f"{key!r} is outside `zones`; indent it, or remove it")
        default_space = _parse_space(fields, "the file")
        root = fields["zones"]
    if isinstance(root, yaml.SequenceNode):
        named_nodes = [
            (parse_text(parse_fields(node, "a zone", ("name",))["name"], "name"), node)
            for node in root.value
        ]
    else:
        named_nodes = list(parse_mapping(root, "the list of zones").items())
    return tuple(_parse_zone(name, node, default_space) for name, node in named_nodes)


def _parse_zone(name: str, node: yaml.Node, default_space: ZoneSpace | None) -> Zone:
    description = f"zone {name!r}"
    fields = parse_fields(node, description)
    # A misspelt `lying_expected` must not pass for false.
    if unknown_keys := fields.keys() - _ZONE_KEYS:
        key = min(unknown_keys)
        raise NodeError(
            fields[key],
            f"{description} has the key {key!r}; expected image, floor or lying_expected",
        )
    polygon_key = _find_key(fields, _POLYGON_KEYS, description)
    space = _SPACES.get(polygon_key or "") or _parse_space(fields, description) or default_space
    if polygon_key is None or space is None:
        raise NodeError(
            node, f"{description} needs its corners under `image` (pixels) or `floor` (metres)"
        )
    lying_expected = False
    if lying_key := _find_key(fields, _LYING_KEYS, description):
        text = parse_text(fields[lying_key], f"{description}: {lying_key}")
        if text.lower() not in _BOOLEANS:
            raise NodeError(
                fields[lying_key], f"{description}: {lying_key} is {text!r}; expected true or false"
            )
        lying_expected = _BOOLEANS[text.lower()]
    zone = Zone(name, _parse_polygon(fields[polygon_key], description), space, lying_expected)
    if cause := _describe_invalid_area(zone):
        raise NodeError(fields[polygon_key], f"{description} {cause}")
    return zone


def _find_key(fields: dict[str, yaml.Node], keys: tuple[str, ...], description: str) -> str | None:
    """Return the one of the alternative `keys` that is present, if any."""
    present_keys = [key for key in keys if key in fields]
    if len(present_keys) > 1:
        raise NodeError(
            fields[present_keys[1]], f"{description} has both {' and '.join(present_keys[:2])}"
        )
    return present_keys[0] if present_keys else None


def _parse_space(fields: dict[str, yaml.Node], description: str) -> ZoneSpace | None:
    if (key := _find_key(fields, _SPACE_KEYS, description)) is None:
        return None
    text = parse_text(fields[key], f"{description}: {key}")
    if text.lower() not in _SPACES:
        raise NodeError(fields[key], f"{description}: {key} is {text!r}; expected image or floor")
    return _SPACES[text.lower()]


def _parse_polygon(node: yaml.Node, description: str) -> FloatArray:
    """Return `(corners, 2)` coordinates. Two corners are the diagonal of a rectangle."""
    items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    is_block_list = isinstance(node, yaml.SequenceNode) and not node.flow_style
    if all(isinstance(item, yaml.ScalarNode) for item in items) and not is_block_list:
        # YAML splits `[(1, 2), (3, 4)]` at every comma, so the text is parsed as a whole.
        text = ", ".join(item.value for item in items)
        corners = [_parse_coordinates(part, node, description) for part in text.split(")")]
        corners = [corner for corner in corners if corner]
        if len(corners) == 1 and len(corners[0]) % 2 == 0:
            corners = np.reshape(corners, (-1, 2)).tolist()
    else:
        corners = [_parse_corner(item, description) for item in items[: _MAX_CORNER_COUNT + 1]]
    if any(len(corner) != 2 for corner in corners):
        raise NodeError(
            node, f"{description}: each corner must be two numbers with decimal points, as [1.5, 2]"
        )
    if not 2 <= len(corners) <= _MAX_CORNER_COUNT:
        raise NodeError(
            node, f"{description} has {len(corners)} corners; expected 2 to {_MAX_CORNER_COUNT}"
        )
    if not (np.abs(corners) < _MAX_COORDINATE).all():
        raise NodeError(node, f"{description} has a coordinate beyond {_MAX_COORDINATE:g}")
    if len(corners) == 2:
        (x0, y0), (x1, y1) = corners
        corners = [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]
    polygon = np.array(corners)
    if len(polygon) == 4:  # Four corners are often typed row by row, which crosses two edges.
        hull = cv2.convexHull(polygon.astype(np.float32), returnPoints=False).ravel()
        if len(hull) == 4 and _has_crossing_edges(polygon):
            polygon = polygon[hull.astype(int)]
    if _has_crossing_edges(polygon):
        raise NodeError(node, f"{description} crosses itself; list its corners in order around it")
    return polygon


def _parse_corner(node: yaml.Node, description: str) -> list[float]:
    """Parse `[x, y]`, `{x:, y:}` or the text `x, y`."""
    if isinstance(node, yaml.ScalarNode):
        return _parse_coordinates(node.value, node, description)
    if isinstance(node, yaml.MappingNode):
        fields = parse_fields(node, f"a corner of {description}", ("x", "y"))
        return [parse_number(fields[axis], description) for axis in "xy"]
    return [parse_number(item, description) for item in node.value]


def _parse_coordinates(text: str, node: yaml.Node, description: str) -> list[float]:
    words = re.findall(r"[^\s,;()]+", text)
    scalars = (yaml.ScalarNode(node.tag, word, node.start_mark) for word in words)
    return [parse_number(scalar, description) for scalar in scalars]


def _has_crossing_edges(polygon: FloatArray) -> bool:
    edges = np.roll(polygon, -1, axis=0) - polygon
    offsets = polygon[None] - polygon[:, None]
    sides = np.sign(edges[:, None, 0] * offsets[..., 1] - edges[:, None, 1] * offsets[..., 0])
    straddles = sides * np.roll(sides, -1, axis=1) < 0
    return bool((straddles & straddles.T).any())


def _describe_invalid_area(zone: Zone) -> str:
    if zone.area < 1e-6:
        return "has no area"
    if zone.space is ZoneSpace.IMAGE and zone.area < _MIN_IMAGE_AREA_PX2:
        return f"covers {zone.area:.2g} pixels; give its corners in pixels, not fractions or metres"
    if zone.space is ZoneSpace.FLOOR and zone.area > _MAX_FLOOR_AREA_M2:
        return f"covers {zone.area:.0f} square metres; give its corners in metres"
    return ""
