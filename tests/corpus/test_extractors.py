import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fineval_repro.corpus.extractors.html import read_html
from fineval_repro.corpus.extractors.job import Job, extract
from fineval_repro.corpus.extractors.texts import collapse
from fineval_repro.corpus.media import document_media
from fineval_repro.errors import InputError
from tests.corpus.support import REPORT, pages, pdf


def row(*cells):
    return "<tr>" + "".join(f"<td><div>{cell}</div></td>" for cell in cells) + "</tr>"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>Net\n  sa<b>les</b></p><div>rose<br>fast</div>", "Net sales\n\nrose\nfast"),
        (
            f"<table>{row('Loss', '$', '(1,234', ')', '&nbsp;', '5', '%')}{row('')}"
            + row("Tax", "", "—", "", "", "7"),
            "Loss | $(1,234) | 5%\nTax | — | 7",
        ),
        (f"<table>{row('Change', '$', '%')}", "Change | $ | %"),
        (f"<table>{row('Pay', '800', '<sup>(3)</sup>', '(3)')}", "Pay | 800 (3) | (3)"),
        (f"<table><tr><td><p>Layout</p><table>{row('a', 'b')}</table></td></tr>", "Layout\n\na | b"),
        ("<p>In 2024<sup>1</sup>, the 1<sup>st</sup></p>", "In 2024 1, the 1st"),
        ('<p><span>Item 1.</span><span style="padding-left:9pt">Business</span>', "Item 1. Business"),
        ("<pre>a   1\nb   2</pre>", "a 1\nb 2"),
        ('<head><script src="a"/><title>t</title></head><body>kept<style>p{}</style>', "kept"),
        ("<p>" + "<font>" * 5000 + "deep<p>end</html>after", "deep\n\nend\n\nafter"),
    ],
    ids=range(10),
)
def test_html_reads_as_a_person_sees_it(markup, text):
    assert read_html(markup).pages == [text]


def test_hidden_xbrl_is_in_the_pin_text_only():
    texts = read_html(
        '<div style="DISPLAY: none"><p>0000320193</p></div><ix:header>iso4217:USD</ix:header>'
        "<p>Sales of $<ix:nonFraction>4</ix:nonFraction><script>code</script></p>"
    )
    assert texts == (["Sales of $4"], "0000320193 iso4217:USD Sales of $ 4", ())


def test_html_pages_break_as_in_print():
    markup = (
        '<p style="page-break-before:always">One</p><hr style="page-break-after: always">'
        '<div style="break-before:page"><img src="chart.png"></div>'
        '<p style="PAGE-BREAK-BEFORE: always">Three</p><p style="page-break-before:avoid">still\fthree</p>'
    )
    assert read_html(markup).pages == ["One", "", "Three\n\nstill three"]


TAGS = ["", "<p>", "</p>", "<br>", "<table>", "</table>", "<tr>", "</tr>", "<td>", "<b>", "<sup>", "<pre>"]
TAGS += ["</body>", "<li>", "<img>", '<div style="page-break-after:always">', "</div>", "<!-- -->"]
TAGS += ["<td colspan=2 rowspan=2>", '<div style="display:flex">', '<div style="position:relative">']
TAGS += ['<div style="display:grid;grid-template-columns:1fr 1fr">', '<b style="position:absolute;top:0">']
TAGS += ["</b>", '<div style="display:table-row">', "<style>p + p {margin: 0}</style>"]


@given(st.lists(st.tuples(st.sampled_from(TAGS), st.text("ab1$()%é<& \n"))))
def test_no_visible_character_is_lost_or_moved_whatever_the_tags(parts):
    texts = read_html("<body>" + "".join(tag + html.escape(text) for tag, text in parts))
    written = "".join("".join(text for _, text in parts).split())
    assert "".join("".join(texts.pages).replace("|", "").split()) == written
    assert texts.pin_text.replace(" ", "") == written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", ["{}", "<html><body><p>{}"])
def test_the_encoding_does_not_change_the_text(form, encoding):
    text = "Société Générale’s revenue — €5 million"
    assert pages(form.format(text).encode(encoding)) == [text]


@given(st.text("a \n\t\xa0\x1c\x85\u2009\u200b\u3000", min_size=1))
def test_a_long_text_is_collapsed_as_a_short_one_is(text):
    long = text * (10_000 // len(text) + 1)
    assert collapse(long) == " ".join(long.split())


def test_plain_text_keeps_its_lines_and_empty_pages():
    assert pages(b"a  1\r\nb  2\f\f<b>c</b>\f") == ["a  1\nb  2", "", "<b>c</b>"]


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_gives_its_pages_with_a_row_on_one_line(password):
    data = pdf([["Sales", "410", "380"], ["Costs", "75", "60"]], [], [["End"]], password=password)
    assert pages(data) == ["Sales 410 380\nCosts 75 60", "", "End"]


def test_a_full_submission_gives_its_readable_files_only():
    files = {
        "10-K": "<PAGE> 1\n- -----\n<TABLE>\n<S>   <C>\nSales   410\n</TABLE>\n<PAGE>\nTwo",
        "GRAPHIC": "begin 644 a.jpg\nM_]C_X",
        "EX-101.SCH": "<XBRL><schema>labels</schema></XBRL>",
        "EX-99": REPORT.decode(),
    }
    body = "".join(
        f"<DOCUMENT>\n<TYPE>{t}\n<TEXT>\n{text}\n</TEXT>\n</DOCUMENT>\n" for t, text in files.items()
    )
    data = f"<SEC-DOCUMENT>1.txt\n<SEC-HEADER>\nFORM TYPE: 10-K\n</SEC-HEADER>\n{body}".encode()
    assert pages(data) == ["Sales   410", "Two", "Revenue was $410 million."]


def test_edgars_wrapper_is_not_part_of_an_exhibit():
    wrapped = b"<DOCUMENT>\n<TYPE>EX-99.1\n<FILENAME>a.htm\n<TEXT>\n%s\n</TEXT>\n</DOCUMENT>" % REPORT
    assert pages(wrapped) == ["Revenue was $410 million."]


@pytest.mark.parametrize(
    ("make", "name", "message"),
    [
        (lambda: pdf([], []), "a.pdf", "if it is a scan"),
        (lambda: b"<html><body><img src='scan.png'>", "a.htm", "if it is a scan"),
        (lambda: pdf([["Secret"]], password="pw"), "a.pdf", "needs a password"),
        (lambda: pdf([["Cut"]])[:400], "a.pdf", "cut short"),
        (lambda: b"%PDF-1.7 rubbish %%EOF", "a.pdf", "damaged"),
        (lambda: REPORT, "a.pdf", "is no PDF"),
        (lambda: b"PK\x03\x04word/document.xml", "a.docx", "damaged or cut short"),
        (lambda: b"\x89PNG", "a.png", "not PDF, HTML"),
        (lambda: b"\xd0\xcf\x11\xe0", "a.xlsx", "old Office file or has a password"),
        (lambda: REPORT, "a.xlsx", "named as an Office file"),
        (lambda: b"<html><body><img src='scan.png'><p>QM-000041", "a.htm", "if it is a scan"),
        (lambda: b" \n", "a.txt", "empty"),
        (lambda: b"version https://git-lfs.github.com/spec/v1", "a.pdf", "Git LFS"),
    ],
)
def test_what_cannot_be_read_says_why(make, name, message):
    data = make()
    with pytest.raises(InputError, match=message):
        extract(data, Job(document_media(data, name)))
