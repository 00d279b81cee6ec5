"""When a stored verdict holds."""

import os

import pytest

from reproof import Verdict
from reproof.environments.cache.store import Cache
from reproof.protocol.obstacles import Obstacle
from reproof.search.probe import Probe
from reproof.search.stored import StoredProbe
from reproof.search.used_files import LARGEST_READ_WHOLE, UsedFiles
from tests.unit.search.histories import FAILING_CALL

FAILURE = Probe("1.0", Verdict.REPRODUCED, "it failed")
AFTER_ALL_WRITES = 2**63  # nanoseconds


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROOF_CACHE_DIR", str(tmp_path / "cache"))
    return StoredProbe(Cache.default(), "some facts")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "data" / "input.txt"
    path.parent.mkdir()
    path.write_text("old")
    os.utime(path, (0, 0))
    return path


def rewrite(file):
    """The size and the time stay as they were."""
    file.write_text("new")
    os.utime(file, (0, 0))


def point_elsewhere(file):
    file.with_name("other.txt").write_text("other")
    file.unlink()
    file.symlink_to("other.txt")


@pytest.mark.parametrize("change", [rewrite, point_elsewhere, os.unlink])
def test_a_change_to_a_file_that_was_read_spoils_it(record, file, change):
    record.write(FAILURE, UsedFiles(read={str(file)}), AFTER_ALL_WRITES)
    assert record.read(None).cached
    change(file)
    assert record.read(None) is None


def test_a_file_that_is_only_touched_does_not(record, file):
    record.write(FAILURE, UsedFiles(read={str(file)}), AFTER_ALL_WRITES)
    file.touch()
    assert record.read(None).cached


def test_a_large_file_is_known_by_its_times(record, file):
    os.truncate(file, LARGEST_READ_WHOLE + 1)
    record.write(FAILURE, UsedFiles(read={str(file)}), AFTER_ALL_WRITES)
    os.utime(file, (1, 1))
    assert record.read(None) is None


@pytest.mark.parametrize(
    "change",
    [os.unlink, os.utime, lambda file: os.truncate(file, 1), lambda file: file.chmod(0o500)],
    ids=["presence", "time", "size", "mode"],
)
def test_what_a_run_can_learn_without_opening_a_file_counts(record, file, change):
    record.write(FAILURE, UsedFiles(looked_at={str(file)}), AFTER_ALL_WRITES)
    assert record.read(None).cached
    change(file)
    assert record.read(None) is None


def test_a_new_file_counts_only_in_a_folder_that_was_listed(record, file):
    record.write(FAILURE, UsedFiles(looked_at={str(file.parent)}), AFTER_ALL_WRITES)
    file.with_name("second.txt").touch()
    assert record.read(None).cached
    record.write(FAILURE, UsedFiles(read={str(file.parent)}), AFTER_ALL_WRITES)
    file.with_name("third.txt").touch()
    assert record.read(None) is None


def test_a_run_during_which_an_old_file_was_put_in_place_is_not_stored(record, file):
    record.write(FAILURE, UsedFiles(read={str(file)}), started=file.stat().st_ctime_ns)
    assert record.read(None) is None


def test_a_run_that_cannot_be_stored_takes_the_earlier_verdict_with_it(record):
    record.write(FAILURE, UsedFiles(), AFTER_ALL_WRITES)
    record.write(
        Probe("1.0", Verdict.UNTESTABLE, "it was skipped", cause=Obstacle.NOT_RUN), UsedFiles(), AFTER_ALL_WRITES
    )
    assert record.read(None) is None


def test_a_pass_is_not_reused_for_evidence_that_it_has_not_shown(record):
    record.write(Probe("1.0", Verdict.ABSENT, "", has_passed=True, records=({},)), UsedFiles(), AFTER_ALL_WRITES)
    assert record.read(None).cached
    assert record.read(FAILING_CALL) is None
