import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.errors import StoreError
from fineval_repro.format.scores import Reason
from fineval_repro.store.log import Log

TEXTS = st.lists(st.text(max_size=8), min_size=1, max_size=6)


def write(folder, *texts):
    log = Log(folder)
    for text in texts:
        log.append(Reason(text=text))


def read(folder):
    return [record.text for record in Log(folder).read(Reason)]


@given(texts=TEXTS, cut=st.integers(0, 200))
def test_a_cut_at_any_byte_keeps_the_whole_lines_and_takes_more(tmp_path_factory, texts, cut):
    folder = tmp_path_factory.mktemp("log")
    write(folder, *texts)
    [path] = folder.iterdir()
    path.write_bytes(kept := path.read_bytes()[:cut])
    write(folder, "next")
    assert read(folder) == [*texts[: kept.count(b"\n")], "next"]


@given(texts=TEXTS, place=st.integers(0), flip=st.integers(1, 255))
def test_any_changed_byte_is_detected(tmp_path_factory, texts, place, flip):
    folder = tmp_path_factory.mktemp("log")
    write(folder, *texts)
    [path] = folder.iterdir()
    data = bytearray(path.read_bytes())
    data[place % len(data)] ^= flip
    path.write_bytes(data)
    with pytest.raises(StoreError, match=r"Line \d of .* is damaged"):
        read(folder)


def test_what_was_written_later_is_read_later_whatever_the_files_are_called(tmp_path):
    for number in range(20):
        write(tmp_path, str(number))
    assert read(tmp_path) == [str(number) for number in range(20)]


def test_two_logs_merge_by_copying_files_into_the_same_order_on_both_sides(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    write(one, "shared")
    shutil.copytree(one, other)
    write(one, "a", "b")
    write(other, "c")
    shutil.copytree(one, other, dirs_exist_ok=True)
    shutil.copytree(other, one, dirs_exist_ok=True)
    write(one, "after")
    assert read(one) == [*read(other), "after"]
    assert (read(other)[0], sorted(read(other)[1:])) == ("shared", ["a", "b", "c"])


def test_writers_at_once_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: write(tmp_path, *[name] * 25), "abcd"))
    assert sorted(read(tmp_path)) == sorted("abcd" * 25)


def test_a_file_that_a_sync_tool_puts_in_its_place_takes_the_next_lines(tmp_path):
    (log := Log(tmp_path / "log")).append(Reason(text="before"))
    [file] = log.folder.iterdir()
    shutil.copy(file, tmp_path / "copy").replace(file)
    log.append(Reason(text="after"))
    assert read(log.folder) == ["before", "after"]
