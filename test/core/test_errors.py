import ast
import logging
import pickle
from pathlib import Path

import actrec_ros
from actrec_ros.core.errors import ErrorCode, InputError, get_warning_code, log_warning


def test_error_keeps_its_code_across_processes_and_prefixes():
    error = InputError("no frames", ErrorCode.EMPTY_INPUT).with_prefix("clip.csv")
    copy = pickle.loads(pickle.dumps(error))
    assert str(copy) == "clip.csv: no frames"
    assert copy.code is ErrorCode.EMPTY_INPUT


def test_warning_carries_its_code(caplog):
    log_warning(logging.getLogger(__name__), ErrorCode.LOST_FRAMES, "%d frames are lost", 3)
    (record,) = caplog.records
    assert record.getMessage() == "3 frames are lost"
    assert get_warning_code(record) is ErrorCode.LOST_FRAMES


def test_every_error_and_warning_in_the_package_names_its_code():
    locations = []
    for path in Path(actrec_ros.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and path.name != "errors.py":
                name = ast.unparse(node.func)
                has_code = len(node.args) + len(node.keywords) == 2
                if name == "logger.warning" or (name == "InputError" and not has_code):
                    locations.append(f"{path.name}:{node.lineno}")
    assert locations == []
