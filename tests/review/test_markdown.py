import pytest

from fineval_repro.review.markdown import rendered


def shown(nodes):
    return "".join(node if isinstance(node, str) else shown(node.children) for node in nodes)


@pytest.mark.parametrize(
    "text",
    ["2*3*4", "2**3**4", "2 *3* 4", "(a)*(b)*(c)", "1_000_000", "> 5%", "# 1 in sales", "&#53;", "[1]: 5",
     "| a |\n|---|\n| 1 | 2 |"],
)  # fmt: skip
def test_what_could_be_part_of_a_figure_is_shown_as_typed(text):
    assert shown(rendered(text)) == text


def test_a_list_keeps_its_own_numbers_and_signs():
    assert shown(rendered("2023. up\n2021. down\n\n- 5")) == "2023.up2021.down-5"
