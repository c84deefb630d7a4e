import pytest

from fineval_repro.corpus.extractors.html import read_html
from fineval_repro.errors import InputError


def read(css, body):
    return "\f".join(read_html(f"<html><head><style>{css}</style></head><body>{body}").pages)


@pytest.mark.parametrize(
    "css",
    [
        ".x{display:none}",
        "P > SPAN.x { DISPLAY : None }",
        "p &gt; .x{display:none}",
        "<![CDATA[ .x{display:none} ]]>",
        "<!-- .x{display:none} -->",
        "#draft{display:none} .x{display:inline}",
        ".x{display:none!important} #draft{display:inline}",
        "b + span{display:none}",
        "b ~ span{display:none}",
        "p :last-child{visibility:hidden}",
        "[data-draft]{opacity:0}",
        "a:nonsense(){color:red} /* } */ .y, .x{display:none}",
        "@media print{.x{display:none}} @media screen{b{display:none}}",
        "@media (min-width:40em){.x{display:none}} @media (max-width:600px){b{display:none}}",
        "@media not screen{@supports (display:grid){.x{display:none}}}",
        "@import 'other.css'; p *{display:none} p b{display:inline}",
        "p{visibility:hidden} b{visibility:visible}",
        ".x{position:absolute;left:-9999px}",
        ".x{position:absolute;clip:rect(0,0,0,0)}",
        ".x{display:block;max-height:0;overflow:hidden}",
    ],
)
def test_what_a_style_sheet_hides_is_not_read(css):
    assert read(css, '<p><b>312</b><span id="draft" class="x" data-draft>305</span></p>') == "312"


def test_only_sheets_that_apply_are_read_wherever_they_stand():
    hide = "<style{}>.{}{{display:none}}</style>".format
    markup = '<i class="a">a</i><i class="b">b</i><i class="c">c</i><i class="d" style="display:inline">d</i>'
    markup += f"<!--{hide('', 'a')}-->{hide(' media=screen', 'b')}{hide('', 'c')}{hide('', 'd')}"
    assert read_html(markup)[:2] == (["abd"], "a b c d")


@pytest.mark.parametrize(
    "css",
    [".p{break-after:page}", ".p + .p{page-break-before:always}", "div:not(:last-child){break-after:right}"],
)
def test_a_style_sheet_breaks_pages(css):
    assert read(css, '<div class="p">One</div><div class="p">Two</div>') == "One\fTwo"


@pytest.mark.parametrize(
    ("css", "text"),
    [
        (".r{display:table-row} i{display:table-cell}", "| 2023 | 2022\nSales | | 380"),
        (".r{display:flex}", "| 2023 | 2022\nSales | | 380"),
        (".r{display:grid;grid-template-columns:2fr repeat(2, 1fr)}", "| 2023 | 2022\nSales | | 380"),
        (
            ".t{display:grid;grid-template-columns:auto auto auto} .r{display:contents}",
            "| 2023 | 2022\nSales | | 380",
        ),
        ("i{display:inline-block;width:20%}", "2023 2022\n\nSales 380"),
        ("i{float:left;width:9em}", "2023 2022\n\nSales 380"),
        ("i{margin:0 1em 0 0}", "2023 2022\n\nSales 380"),
        ("i{display:block}", "2023\n\n2022\n\nSales\n\n380"),
    ],
)
def test_cells_that_a_style_sheet_makes_stay_apart(css, text):
    rows = "<div class=r><i></i><i>2023</i><i>2022</i></div><div class=r><i>Sales</i><i></i><i>380</i></div>"
    assert read(css, f"<div class=t>{rows}</div>") == text


@pytest.mark.parametrize(
    ("css", "body", "text"),
    [
        ("i{vertical-align:4px}", "12.5<i>2</i>", "12.5 2"),
        ("i{position:relative;bottom:.4em}", "12.5<i>a</i>, 1<i>st</i>, m<i>2</i>", "12.5 a, 1st, m2"),
        ("i{vertical-align:top;font-size:70%}", "in 2023.<i>4</i>", "in 2023. 4"),
        ("i{vertical-align:sub}", "<i>1</i>2023", "1 2023"),
        ("i{position:absolute;top:-4px}", "was 12.5<i>2</i> then", "was 12.5 2 then"),
        ("i{position:relative;top:-.2px}", "4,2<i>10</i>", "4,210"),
        ("p{font-size:48px} i{display:inline-block;width:3px}", "<p>4,2<i></i>10", "4,210"),
        ("p{font-size:9px} i{display:inline-block;width:3px}", "<p>4<i></i>10", "4 10"),
        ("div{display:inline}", "<div>4,2</div><div>10</div>", "4,210"),
        ("i::before{content:'('} i:after{content:')'}", "<i>410</i>", "(410)"),
        ("i{float:left}", "<i>T</i>he end", "The end"),
        ("p{white-space:pre}", "<p>a 1\nb 2", "a 1\nb 2"),
    ],
)
def test_figures_are_parted_and_joined_as_they_look(css, body, text):
    assert read(css, body) == text


def test_what_was_filled_in_is_read():
    form = "Sales:<input value=410><input type=hidden value=x><input type=checkbox checked>Audited"
    assert (
        read("", f"{form}<select><option>2022<option selected>2023") == "Sales: 410 ☒ Audited\n2022\n☒ 2023"
    )


def placed(text, left, top):
    return f'<div style="position:absolute;left:{left}pt;top:{top}pt">{text}</div>'


def test_placed_text_is_read_by_lines_within_each_frame():
    page = placed("380", 300, 21) + placed("Plants", 0, 40) + placed(placed("410", 2, 2), 200, 20)
    page = f"<section>{page}\n{placed('Sales', 0, 20)}</section>"
    assert read("section{position:relative}", page * 2) == "Sales 410 380\nPlants\n\nSales 410 380\nPlants"


def test_placed_columns_of_prose_are_read_one_after_the_other():
    lines = [f"this is line {name} of the prose" for name in "abcd"]
    body = "".join(placed(line, 300 * (at // 2), 20 * (at % 2)) for at, line in enumerate(lines))
    assert read("", body) == "\n".join(lines)


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        (["<td><td>2023<td>2022", "<td>Sales<td>&nbsp;<td>380"], "| 2023 | 2022\nSales | | 380"),
        (
            ["<td>USD<td><td colspan=2>2023<td><td colspan=2>2022", "<td>Sales<td><td><td><td><td>$<td>380"],
            "USD | 2023 | 2022\nSales | | $380",
        ),
        (
            ["<td>USD<td>2023<td><td>2022", "<td>Sales<td>$<td>410<td>$<td>380"],
            "USD | 2023 | 2022\nSales | $410 | $380",
        ),
        (["<td>Item<td>Unit<td>2023", "<td>Sales<td>$<td>410"], "Item | Unit | 2023\nSales | | $410"),
        (
            ["<td rowspan=2>Sales<td>EU<td>4", "<td>US<td>5", "<td>Tax<td>EU<td>6"],
            "Sales | EU | 4\n| US | 5\nTax | EU | 6",
        ),
        (
            ["<td>a<td>b<td>2023", "<td colspan=2>Total<td>9", "<td><td><td>7"],
            "a | b | 2023\nTotal | | 9\n| | 7",
        ),
        (["<td>a<td hidden>b<td>2023", "<td>Tax<td>9"], "a | 2023\nTax | 9"),
        (["<td>Tax<td><div style='display:flex'><i>$</i><i>9</i></div><td>8"], "Tax | $ 9 | 8"),
        (["<td colspan=99999999999>a<td colspan=x rowspan=-1>1"], "a | 1"),
    ],
)
def test_a_figure_stays_under_its_heading(rows, text):
    assert read_html("<table><tr>" + "<tr>".join(rows)).pages == [text]


def test_a_table_that_is_nearly_all_gaps_is_refused():
    rows = "<tr>" + "<td>1" * 3000 + "<tr><td colspan=1000><td colspan=1000><td>1" * 3000
    with pytest.raises(InputError, match="empty cells for each full one"):
        read_html(f"<table>{rows}")


def test_a_struck_out_figure_does_not_join_its_replacement():
    assert read("", "<p>Capex <del>340</del><ins>365</ins>, tax <s>1</s>2</p>") == "Capex 365, tax 2"
