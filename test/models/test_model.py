import io
import json
import zipfile
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.api import InputError, Model, open_model, recognize
from actrec_ros.core.hull_rows import HULL_DTYPE
from actrec_ros.core.observations import SKELETON_DTYPE
from actrec_ros.models.migrations import migrate_rows
from actrec_ros.models.model_file import FORMAT_VERSION
from actrec_ros.models.training_summary import format_training_summary
from actrec_ros.runtime.model_loading import get_model_info
from actrec_ros.runtime.warmup import warm_up

DIRECTORY = Path(__file__).parent
STORED_MODELS = sorted(DIRECTORY.glob("version_*/*.actrec"))
RECORDING = DIRECTORY / "version_1" / "recording.csv"
SMALL_MODEL = DIRECTORY / "version_1" / "trisarea.actrec"


def rewrite_archive(source, target, transform):
    """Copy a model with `transform(name, content)` applied to each member; None drops it."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if (content := transform(name, old.read(name))) is not None:
                new.writestr(name, content)
    return target


def serialize_array(array):
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=True)
    return buffer.getvalue()


def split_tracks(model):
    """Return a model's fields, with taught rows as bytes, in which NaN equals NaN."""
    rows = [labelled.track.rows.tobytes() for labelled in model.taught]
    taught = [(labelled.track.times, labelled.intervals) for labelled in model.taught]
    return asdict(replace(model, taught=(), format_version=0)), taught, rows


@pytest.mark.parametrize("path", STORED_MODELS, ids=lambda path: path.stem)
def test_a_stored_model_gives_the_events_that_it_gave(path):
    expected = json.loads((path.parent / "events.json").read_text())[path.stem]
    events = recognize(RECORDING, path)
    assert [event.action for event in events] == [action for action, *_ in expected] != []
    actual = [(event.time, event.confidence) for event in events]
    np.testing.assert_allclose(actual, [row[1:] for row in expected], atol=2e-3)


@pytest.mark.parametrize("path", STORED_MODELS, ids=lambda path: path.stem)
def test_saving_a_loaded_model_loses_nothing(path, tmp_path):
    original = Model.load(path)
    original.save(tmp_path / "copy")
    copy = Model.load(tmp_path / "copy")
    assert f"version_{get_model_info(original)['format_version']}" == path.parent.name
    assert copy.format_version == FORMAT_VERSION
    np.testing.assert_equal(split_tracks(original), split_tracks(copy))


def test_taught_rows_of_format_3_become_records():
    path = DIRECTORY / "version_3" / "taught.actrec"
    old_rows = np.load(io.BytesIO(zipfile.ZipFile(path).read("taught/0/rows.npy")))
    rows = Model.load(path).taught[0].track.rows
    assert rows.dtype == SKELETON_DTYPE
    columns = [rows["body"], rows["up"][:, None], rows["front"][:, None]]
    np.testing.assert_array_equal(np.concatenate(columns, axis=1), old_rows)

    old_hulls = np.random.default_rng(0).random((3, 328), np.float32)
    hulls = migrate_rows(old_hulls)
    assert (hulls.dtype, hulls.shape, hulls.tobytes()) == (HULL_DTYPE, (3,), old_hulls.tobytes())


def test_a_failed_save_leaves_the_old_file(tmp_path):
    model = Model.load(SMALL_MODEL)
    path = tmp_path / "model"
    model.save(path)
    expected = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        replace(model, selection={"invalid": np.array([object()])}).save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (expected, [path])


def test_loading_runs_no_code(tmp_path):
    class TouchesFile:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    pickled = serialize_array(np.array([TouchesFile()]))
    path = rewrite_archive(
        SMALL_MODEL,
        tmp_path / "model",
        lambda name, content: pickled if "mean" in name else content,
    )
    with pytest.raises(InputError, match="damaged"):
        Model.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "needs a newer actrec_ros"),
        ({"classes": ["a"]}, "do not match its actions"),
        ({"method": "lstm"}, "damaged"),
        ({"method": "mhv"}, "does not fit"),
        ({"threshold": float("nan")}, "out of range"),
        ({"classifiers": 10**12}, "damaged"),
        ({"classifiers": 0}, "out of range"),
    ],
)
def test_a_wrong_header_is_refused_with_its_cause(fields, cause, tmp_path):
    def transform(name, content):
        return json.dumps(json.loads(content) | fields) if name == "model.json" else content

    with pytest.raises(InputError, match=cause):
        open_model(rewrite_archive(SMALL_MODEL, tmp_path / "model", transform))


@pytest.mark.parametrize("source", STORED_MODELS, ids=lambda path: path.stem)
def test_a_damaged_model_is_refused_or_works(source, tmp_path):
    random = np.random.default_rng(0)
    original = source.read_bytes()
    names = zipfile.ZipFile(source).namelist()
    values = [None, [], {}, "x", -1, 1e300, [[1]], {"examples": 3, "estimate": {"recall": 1}}]

    def corrupt(content):
        if content.startswith(b"{"):
            header = json.loads(content)
            return json.dumps(header | {random.choice(list(header)): values[random.integers(8)]})
        array = np.load(io.BytesIO(content))
        arrays = [array.T, array.ravel(), array.ravel()[:0], array[None], np.full(array.shape, "x")]
        if array.dtype.kind != "U":
            arrays.append(np.nan_to_num(array).astype(int) + 99)
        return [None, content[:70], *map(serialize_array, arrays)][random.integers(len(arrays) + 2)]

    refused_count = 0
    path = tmp_path / "damaged"
    for trial in range(60):
        if trial % 5:
            member = "model.json" if trial % 2 else random.choice(names)
            rewrite_archive(
                source,
                path,
                lambda name, content, member=member: (
                    corrupt(content) if name == member else content
                ),
            )
        else:
            index = random.integers(len(original))
            tail = original[index + 4 :] * (trial % 2)
            path.write_bytes(original[:index] + random.bytes(4) + tail)
        try:
            model = open_model(path)
        except InputError as error:
            refused_count += str(path) in str(error)
        else:
            warm_up(model)
            format_training_summary(model.trained_on)
    assert refused_count > 30
