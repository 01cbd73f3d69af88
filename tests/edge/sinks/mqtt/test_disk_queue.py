import errno
import json
import os

import pytest
from brokers import until

from signloop.edge import InputError
from signloop.edge.sinks.mqtt import disk_queue as module
from signloop.edge.sinks.mqtt.disk_queue import BLOCK_BYTES, DiskQueue


def add(disk_queue, numbers):
    for number in numbers:
        disk_queue.add(json.dumps(number).encode())


def drained(folder):
    disk_queue, taken = DiskQueue(folder, 1, [].append), []
    with disk_queue.opened():
        while (oldest := disk_queue.oldest()) is not None:
            taken.append(json.loads(oldest[1]))
            disk_queue.remove(oldest[0])
    return taken


def test_the_newest_sentences_are_kept_within_the_limit_across_runs_and_the_loss_is_told_once(tmp_path):
    statuses = []
    for numbers in range(20), range(20, 40):
        disk_queue = DiskQueue(tmp_path, 0.1, statuses.append)
        with disk_queue.opened():
            for number in numbers:
                add(disk_queue, [number])
                disk_queue.save()
                assert len(os.listdir(tmp_path)) * BLOCK_BYTES <= 100_000
    assert ([status.state for status in statuses], disk_queue.lost) == (["sentences_lost"], 16)
    assert drained(tmp_path) == list(range(16, 40))
    assert os.listdir(tmp_path) == []


def test_damage_costs_one_sentence_and_other_files_are_left_alone(tmp_path):
    disk_queue = DiskQueue(tmp_path, 1, [].append)
    add(disk_queue, [[1], [2], [3], [4]])
    disk_queue.save()
    cut, zeroed = sorted(tmp_path.iterdir())[1:3]
    cut.write_text("[")
    zeroed.write_bytes(b"\0\xff" * 9)
    (tmp_path / "000000000001.json").write_text("mine")
    assert drained(tmp_path) == [[1], [4]]
    assert os.listdir(tmp_path) == ["000000000001.json"]


def test_on_a_full_disk_sentences_wait_in_bounded_memory_until_there_is_room(tmp_path, monkeypatch):
    def no_room(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    statuses = []
    monkeypatch.setattr(module, "MOST_UNSAVED", 3)
    disk_queue = DiskQueue(tmp_path, 1, statuses.append)
    with disk_queue.opened():
        add(disk_queue, [0])
        disk_queue.save()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", no_room)
            add(disk_queue, range(1, 6))
            until(lambda: {status.state for status in statuses} == {"sink_lost", "sentences_lost"})
    assert (statuses[-1].state, len(statuses)) == ("sink_back", 3)
    assert drained(tmp_path) == [0, 3, 4, 5]


def test_a_folder_that_is_taken_or_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with DiskQueue(tmp_path, 1, [].append).opened():
        for folder, cause in (tmp_path, "another run"), (tmp_path / "file", "File exists"):
            with pytest.raises(InputError, match=cause):
                drained(folder)
