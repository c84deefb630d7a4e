import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.errors import StoreError
from fineval_repro.store.log import open_journal, read_journal

LINES = st.lists(st.binary(max_size=20).map(lambda line: line.replace(b"\n", b"")), max_size=6)


@given(lines=LINES, cut=st.integers(0, 130))
def test_a_cut_at_any_byte_keeps_the_whole_lines_and_takes_more(tmp_path_factory, lines, cut):
    path = tmp_path_factory.mktemp("journal") / "calls"
    written = b"".join(line + b"\n" for line in lines)[:cut]
    path.write_bytes(written)
    with open_journal(path, "busy") as journal:
        journal.append(b"next")
    assert list(read_journal(path)) == [*lines[: written.count(b"\n")], b"next"]


def test_a_second_writer_is_kept_out(tmp_path):
    with (
        open_journal(tmp_path / "calls", "busy"),
        pytest.raises(StoreError, match="in use"),
        open_journal(tmp_path / "calls", "It is in use."),
    ):
        pass
