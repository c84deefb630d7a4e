import pytest

from fineval_repro.corpus.extractors.job import Job, extract
from fineval_repro.corpus.extractors.pdf import read_pdf
from fineval_repro.errors import InputError
from tests.corpus.support import drawn_pdf, pages, written

SCAN = "q 612 0 0 792 0 0 cm /Scan Do Q\n"
PROSE = written("Sales rose to 410 million.", y=400)
TURNED = "0 1 -1 0 800 0 cm\n"


def letter_by_letter(text, x, y):
    return "".join(written(letter, x + 6 * at, y) for at, letter in enumerate(text) if letter != " ")


@pytest.mark.parametrize(("turn", "page"), [("", ""), (TURNED, "/Rotate 90")])
def test_a_sparse_page_set_letter_by_letter_gives_whole_rows(turn, page):
    rows = [(f"Net sales {n}", f"{n},210") for n in range(1, 9)]
    content = "".join(
        letter_by_letter(label, 40, 700 - 11 * at) + letter_by_letter(figure, 500, 700 - 11 * at)
        for at, (label, figure) in enumerate(rows)
    )
    assert pages(drawn_pdf(turn + content, page=page)) == ["\n".join(map(" ".join, rows))]


def test_lone_characters_that_do_stand_on_their_own_lines_stay_apart():
    (page,) = pages(drawn_pdf("".join(written(n, y=700 - 12 * n) for n in range(4))))
    assert page.split() == list("0123")


@pytest.mark.parametrize("turn", ["", TURNED])
@pytest.mark.parametrize(
    ("runs", "text"),
    [
        ([("was 12.5", 10, 0), ("2", 7, 2)], "was 12.5 2"),
        ([("was 312", 10, 0), ("1,2", 10, 3)], "was 312 1,2"),
        ([("in 2023.", 10, 0), ("4", 7, 2)], "in 2023. 4"),
        ([("was 4,210", 10, 0), ("b", 7, 2)], "was 4,210 b"),
        ([("1", 7, 2), ("2023 was", 10, 0)], "1 2023 was"),
        ([("the 21", 10, 0), ("st", 7, 2)], "the 21st"),
        ([("was 12.5", 10, 0), ("2", 10, 0.3)], "was 12.52"),
    ],
)
def test_a_raised_mark_is_parted_from_its_figure_in_the_reading_text_only(turn, runs, text):
    shown = " ".join(f"/F {size} Tf {rise} Ts ({run}) Tj" for run, size, rise in runs)
    texts = read_pdf(drawn_pdf(f"{turn}BT 72 700 Td {shown} ET"))
    assert texts.pages[0].split() == text.split()
    assert texts.pin_text.replace(" ", "") == text.replace(" ", "")


def field(entries, x=200, y=700):
    return f"/Subtype/Widget/Rect[{x} {y - 4} {x + 90} {y + 12}]/T(at {x} {y}){entries}"


@pytest.mark.parametrize("catalog", ["", "/AcroForm<</Fields[6 0 R]>>"])
@pytest.mark.parametrize(
    ("notes", "text"),
    [
        ([field("/FT/Tx/V(380)", x=300), field("/FT/Tx/V(410)")], "Sales: 410 380\nTax:"),
        ([field("/FT/Tx/V<FEFF20AC0035>", y=650)], "Sales:\nTax: €5"),
        ([field("/FT/Tx/V(two\\rlines)", y=675)], "Sales:\ntwo lines\nTax:"),
        ([field("/FT/Btn/V/Yes/AS/Yes/AP<</N<</Yes 5 0 R>>>>", x=20)], "☒ Sales:\nTax:"),
        ([field("/FT/Btn/V/Off/AS/Off/AP<</N<</Yes 5 0 R>>>>")], "Sales: ☐\nTax:"),
        ([field("/FT/Ch/Ff 131072/Opt[[(1)(Up)][(2)(Down)]]/V(2)")], "Sales: Down\nTax:"),
        (["/Subtype/FreeText/Rect[200 696 300 712]/Contents(410)"], "Sales: 410\nTax:"),
        ([field("/FT/Tx/F 2/V(hidden)"), field("/FT/Tx/Ff 8192/V(password)", y=650)], "Sales:\nTax:"),
    ],
)
def test_what_was_filled_in_stands_beside_its_label(catalog, notes, text):
    data = drawn_pdf(written("Sales:") + written("Tax:", y=650), annotations=notes, catalog=catalog)
    assert read_pdf(data)[:2] == ([text], "Sales: Tax:")


@pytest.mark.parametrize(
    ("content", "is_scan"),
    [
        (SCAN + written("Case 1:23-cv-01234 Document 12 Filed 01/02/23 Page 1 of 10", y=770), True),
        (SCAN + written("RECEIVED 12 MAY", y=400), True),
        (SCAN + ".7 .7 -.7 .7 300 0 cm " + written("Confidential and not for further use", y=200), True),
        ("q 612 0 0 792 0 0 cm /Wrapped Do Q " + written("7", y=20), True),
        ("".join(f"q 612 0 0 72 0 {72 * n} cm /Scan Do Q " for n in range(11)) + written("7", y=20), True),
        (SCAN + PROSE, False),
        (SCAN + "3 Tr " + written("Notes"), False),
        ("q 90 0 0 40 0 0 cm /Scan Do Q " + written("Part II"), False),
    ],
)
def test_a_scan_is_known_in_spite_of_its_stamp(content, is_scan):
    assert extract(drawn_pdf(PROSE, content), Job("pdf"))[1].pages_without_text == [2] * is_scan


def test_a_page_in_a_font_without_letters_has_no_text():
    data = "Sales rose.\f\ue001\ue002\ue003 \x03\x04\x05 7".encode()
    assert extract(data, Job("text"))[1].pages_without_text == [2]


def test_a_form_whose_pages_a_viewer_must_draw_is_refused():
    with pytest.raises(InputError, match="XFA form"):
        read_pdf(drawn_pdf(written("Please wait..."), catalog="/NeedsRendering true/AcroForm<</XFA[]>>"))
