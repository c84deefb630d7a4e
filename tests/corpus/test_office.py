from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from fineval_repro.corpus.extractors import xlsx
from fineval_repro.corpus.library import Corpus
from fineval_repro.errors import InputError
from tests.corpus.support import pages

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
SPACES = (
    f'xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{OFFICE}" '
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
)
STYLES = (
    '<style w:styleId="Note"><rPr><vertAlign w:val="superscript"/></rPr></style>'
    '<style w:styleId="Mark"><basedOn w:val="Note"/></style>'
    '<style w:styleId="Chapter"><pPr><pageBreakBefore/></pPr></style>'
)


def zipped(parts):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return file.getvalue()


def docx(body):
    related = {
        "styles": STYLES,
        "footnotes": f'<footnote w:id="7">{p("Leases excluded.")}</footnote>',
        "header": p("In millions"),
    }
    kind = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    types = {"document": "document.main"} | {name: name for name in related}
    overrides = "".join(
        f'<Override PartName="/{n}.xml" ContentType="{kind}.{t}+xml"/>' for n, t in types.items()
    )

    def links(targets):
        each = (f'<Relationship Id="{n}" Type="{OFFICE}/{t}" Target="{n}.xml"/>' for n, t in targets.items())
        return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(each)}</Relationships>'

    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">{overrides}</Types>',
            "_rels/.rels": links({"document": "officeDocument"}),
            "_rels/document.xml.rels": links({name: name for name in related}),
            "document.xml": f"<document {SPACES}><body>{body}</body></document>",
            **{f"{name}.xml": f"<{name} {SPACES}>{xml}</{name}>" for name, xml in related.items()},
        }
    )


def r(text, properties=""):
    return f'<r><rPr>{properties}</rPr><t xml:space="preserve">{text}</t></r>'


def p(text, properties=""):
    return f"<p><pPr>{properties}</pPr>{text if '<' in text else r(text)}</p>"


def tr(*cells, properties=""):
    each = (f"<tc>{cell if '<p>' in cell else p(cell)}</tc>" for cell in cells)
    return f"<tr><trPr>{properties}</trPr>{''.join(each)}</tr>"


BREAK = '<r><br w:type="page"/></r>'
SAVED_BREAK = "<r><lastRenderedPageBreak/></r>"
YEARS = tr("USD", "2023", "2022")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (p(r("4,2") + r("10") + "<r><tab/><noBreakHyphen/><t>5</t><br/></r>" + r("x")), "4,210 -5\nx"),
        (p(f"<moveFrom>{r('a')}</moveFrom><del><r><delText>b</delText></r></del><ins>{r('c')}</ins>"), "c"),
        (p(r("305", "<vanish/>") + r("340", "<strike/>") + r("312", '<vanish w:val="0"/>')), "312"),
        (p(r("12.5") + r("2", '<rStyle w:val="Mark"/>')), "12.5 2"),
        (
            p(r("12.5") + '<r><footnoteReference w:id="7"/></r>' + BREAK) + p("b"),
            "12.5 [1]\n\n[1] Leases excluded.\fb",
        ),
        (p(f"<r><instrText>REF a</instrText></r><hyperlink>{r('410')}</hyperlink>"), "410"),
        (p("<r><ffData><checkBox><checked/></checkBox></ffData></r>" + r("Audited")), "☒ Audited"),
        (p("a") + p(BREAK) + p(BREAK) + p("c"), "a\f\fc"),
        (f"<sdt><sdtContent>{p('410')}</sdtContent></sdt>", "410"),
        (p(f"<r><Choice>{p('box')}</Choice><Fallback>{p('box')}</Fallback></r>"), "box"),
        (p('<r><sym w:font="Symbol" w:char="F02D"/><t>5</t></r>'), "−5"),
        (p("a") + p(BREAK) + p(SAVED_BREAK + r("b")) + p("c", '<pStyle w:val="Chapter"/>'), "a\fb\fc"),
        (
            p("a", "<sectPr/>")
            + p("b", "<sectPr/>")
            + p("c")
            + '<sectPr><type w:val="continuous"/></sectPr>',
            "a\fb\n\nc",
        ),
        (p("a") + '<sectPr><headerReference r:id="header"/></sectPr>', "In millions\n\na"),
        (
            f"<tbl>{YEARS}{tr('Sales', '', '380')}{tr('x', '1', properties='<del/>')}</tbl>",
            "USD | 2023 | 2022\nSales | | 380",
        ),
        (
            f"<tbl>{YEARS}" + tr("9", properties='<gridBefore w:val="2"/>') + "</tbl>",
            "USD | 2023 | 2022\n| | 9",
        ),
        (
            f"<tbl>{YEARS}" + tr('<tcPr><gridSpan w:val="2"/></tcPr>' + p("All"), "9") + "</tbl>",
            "USD | 2023 | 2022\nAll | | 9",
        ),
        (f"<tbl>{YEARS}{tr(*[SAVED_BREAK + r('1')] * 3)}</tbl>", "USD | 2023 | 2022\f1 | 1 | 1"),
        (f"<tbl>{tr(p('Layout') + f'<tbl>{YEARS}</tbl>')}</tbl>", "Layout\n\nUSD | 2023 | 2022"),
    ],
    ids=range(19),
)
def test_a_word_document_reads_as_it_is_shown(body, text):
    assert "\f".join(pages(docx(body))) == text


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    book.save(file := BytesIO())
    return file.getvalue()


def test_a_sheet_keeps_its_columns_and_leaves_out_what_is_hidden():
    marked = CellRichText("12.5", TextBlock(InlineFont(vertAlign="superscript"), "2"))
    book = workbook(
        [None, "Group", None, None, "Old"],
        ["USD", 2023, "%", 2022, 2021],
        ["Net\nsales", None, None, 380, 350],
        ["Draft", 1, 2, 3],
        ["Cover", marked, "#DIV/0!"],
    )
    sheet = book.active
    sheet.merge_cells("B1:D1")
    sheet.row_dimensions[4].hidden = sheet.column_dimensions["E"].hidden = True
    book.create_sheet().sheet_state = "hidden"
    book.worksheets[1]["A1"] = "Workings"
    book.create_sheet()
    book.create_sheet()["XFD1048576"] = "Far"
    texts = xlsx.read_xlsx(saved(book))
    table = "Group\nUSD | 2023 | % | 2022\nNet sales | | | 380\nCover | 12.5 2 | #DIV/0!"
    assert texts.pages == [table, "", "Far"]
    assert all(word in texts.pin_text for word in ("Draft", "350", "Workings"))


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [(0.125, "0.0%", "12.5%"), (-0.125, "+0.0%;-0.0%", "-12.5%"), (500, '[>=1000000]0.0,,"M";0', "500")],
)
def test_a_cell_is_shown_in_its_format(value, number_format, text):
    book = workbook([value])
    book.active["A1"].number_format = number_format
    assert pages(saved(book)) == [text]


def with_formula(value):
    with ZipFile(BytesIO(saved(workbook(["Sum", "=1+1"])))) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    return zipped(
        {name: xml.replace(b"</f><v></v>", b"</f><v>%s</v>" % value) for name, xml in parts.items()}
    )


def test_a_formula_gives_its_saved_value():
    assert pages(with_formula(b"2")) == ["Sum | 2"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: with_formula(b""), "cell B1 of the sheet 'Sheet' has a formula that was never calculated"),
        (lambda: with_formula(b"0"), "never calculated"),
        (lambda: saved(workbook(range(11))), "more than 10 cells"),
        (lambda: saved(workbook(["long " * 30] * 9)), "more than 1,000 characters"),
        (lambda: zipped({"[Content_Types].xml": bytes(20 * 2**20)}), "unpacks to 20 MiB"),
        (lambda: zipped({"slides.txt": "x"}), "not PDF, HTML, DOCX, XLSX"),
        (lambda: docx(p("a"))[:-30], "damaged"),
        (lambda: docx("<p>"), "damaged"),
        (lambda: docx("<altChunk/>"), "embedded file"),
    ],
)
def test_an_office_file_that_cannot_be_read_says_why(make, message, monkeypatch):
    monkeypatch.setattr(xlsx, "_MOST_CELLS", 10)
    monkeypatch.setattr(xlsx, "_MOST_CHARACTERS", 1000)
    with pytest.raises(InputError, match=message):
        pages(make())


def test_a_folder_of_office_files_is_pinned_and_read(project):
    (project.root / "sources.yaml").write_text("documents: []")
    (folder := project.root / "office").mkdir()
    files = {"a.docx": docx(p("Sales rose.")), "b.xlsx": saved(workbook(["Sales", 410])), "~$a.docx": b"\0"}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    project.command("pin", "office")
    corpus = Corpus.of(project.stages("fetch", "normalize").api.result("normalize"))
    assert {name: corpus.text(name) for name in corpus.documents} == {"a": "Sales rose.", "b": "Sales | 410"}
