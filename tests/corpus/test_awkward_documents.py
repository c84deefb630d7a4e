"""Files that other readers get wrong, each against the text that it must give."""

import re
from io import BytesIO

import pypdfium2
import pytest

from fineval_repro.corpus.extractors.job import Job, extract
from fineval_repro.corpus.extractors.pdf import read_pdf
from fineval_repro.corpus.media import document_media
from fineval_repro.errors import InputError

THREE_PAGES = "Quillmark annual report 2023.\fRevenue was $4,210 million.\fCapex was $365 million."
TABLE = "USD millions 2023 2022\nRevenue 4,210 3,850"
NO_TEXT = "it gives no text; if it is a scan, run OCR on it and pin the result"
RESULTS = {
    "pages-by-class.html": THREE_PAGES,
    "pages-by-style.html": THREE_PAGES,
    "cells-by-class.html": f"{TABLE}\nStores 312 298",
    "positioned.xhtml": f"{TABLE}\fStores 312 298\nPlants 14 13",
    "positioned-spans.html": "Stores 312 298",
    "hidden-by-class.html": "Tarnwick ran 312 stores.",
    "footnote.html": "Net debt to equity was 12.5 2 at year end.\nStores numbered 312 3 in all.\n"
    "Plants numbered 14 1 in all.\nInterest cover was 12.5 2 at year end.\nRevenue 4,210 4\n"
    "On the 1st of May it leased 900 m2.",
    "footnote.pdf": "Net debt to equity was 12.5 2\n at year end.\nStores numbered 312 3 in all.\n"
    "Interest cover was 12.52 at year end.\n2 Leases excluded. 3 Franchises included.",
    "form.pdf": "Company name: Quillmark Ltd\nTotal revenue: 4,210,000",
    "scan-bare.pdf": NO_TEXT,
    "scan-stamped.pdf": NO_TEXT,
    "report.docx": f"Quillmark annual report 2023.\n{TABLE}\fCapex was $365 million.",
    "figures.xlsx": f"{TABLE}\nMargin 12.5% 11.0%\fStores 312 298",
    "windows-1252.txt": "Société Vervaine’s revenue was €4,210 million — up 9%.\n"
    "Its result in Zürich was -£12 million.",
}


def result_of(file):
    data = file.read_bytes()
    try:
        text = extract(data, Job(document_media(data, file.name)))[0].decode()
    except InputError as error:
        return error.message
    return re.sub("\n+", "\n", text.replace(" | ", " ")).strip()


def test_every_awkward_document_gives_its_stated_result(real_data):
    files = (real_data / "awkward-documents").iterdir()
    assert {file.name: result_of(file) for file in files if file.name != "README.md"} == RESULTS


def filing_pages(real_data, name, numbers):
    """Only these pages are read, since a whole filing takes up to a second."""
    part = pypdfium2.PdfDocument.new()
    part.import_pages(
        pypdfium2.PdfDocument(real_data / f"financebench/pdfs/{name}.pdf"), [n - 1 for n in numbers]
    )
    part.save(file := BytesIO())
    return read_pdf(file.getvalue())


@pytest.mark.parametrize(
    ("name", "numbers", "line"),
    [
        ("CORNING_2022_10K", [82], "Other liabilities consisted of the following (in millions):"),
        ("JOHNSON_JOHNSON_2022_10K", [82, 83, 84, 85, 118], "U.S. 1,417 2,019 2,508 (29.8) (19.5)"),
        ("KRAFTHEINZ_2019_10K", [143, 145, 146], "Seven Seas Foods, Inc. Delaware"),
        ("MGMRESORTS_2022_10K", [203], "CityCenter Holdings, LLC Delaware"),
        ("PEPSICO_2023_8K_dated-2023-05-30", [83, 162], "Section 6.01 Events of Default 47"),
        ("AMD_2015_10K", [109], "ADVANCED MICRO DEVICES, INC. PARTICIPANT"),
    ],
)
def test_filing_pages_set_letter_by_letter_give_whole_lines(real_data, name, numbers, line):
    lines = "\n".join(filing_pages(real_data, name, numbers).pages).splitlines()
    assert line in lines
    assert sum(len(each) == 1 for each in lines) <= len(numbers)


@pytest.mark.parametrize(
    ("name", "numbers"),
    [("BOEING_2022_10K", [139]), ("PEPSICO_2021_10K", [196, 342]), ("PEPSICO_2022_10K", [434])],
)
def test_tables_of_contents_are_left_alone(real_data, name, numbers):
    texts = filing_pages(real_data, name, numbers)
    assert " ".join(texts.pages).split() == texts.pin_text.split()
    assert re.search(r"\n\d\n", texts.pages[0])
