import errno
import os

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.core.support.files import atomic_write
from actrec_ros.core.support.parallel import limit_blas_threads
from actrec_ros.core.support.text import escape_control_characters


def test_a_full_disk_names_the_path_and_keeps_the_old_file(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("old")
    with pytest.raises(InputError, match=r"labels\.csv.*No space") as caught, atomic_write(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert caught.value.code == ErrorCode.WRITE_FAILED
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_an_error_about_another_file_is_not_blamed_on_the_output(tmp_path):
    with pytest.raises(FileNotFoundError), atomic_write(tmp_path / "output"):
        (tmp_path / "input").read_text()


def test_control_characters_are_escaped_and_other_text_is_kept():
    assert escape_control_characters("é 人\n\x1b[2J\x9b\u202e") == r"é 人\n\x1b[2J\x9b\u202e"


def test_blas_has_one_thread_inside_the_limit():
    with threadpool_limits(2), limit_blas_threads():
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        assert {pool["num_threads"] for pool in pools} == {1}
