import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.audit.packed_lines import PackedLines


@given(st.sampled_from([0, 1, 127, 128, 129, 300]), st.slices(300))
def test_packed_lines_read_like_the_list_of_them(count, part):
    lines, packed = (
        [b"\r" * (number % 3) + b"%d" % number * (number % 5) for number in range(count)],
        PackedLines(),
    )
    for line in lines:
        packed.append(line)
    assert (len(packed), list(packed), packed[part]) == (count, lines, lines[part])
    with pytest.raises(IndexError):
        packed[count]
