"""Draws the demo's PDFs from the text files in this folder: `python examples/demo-pdfs/make_pdfs.py`.

In those files `#` and `##` open a heading, `---` ends a page, ` | ` divides the cells of a table row,
`*` opens a row of totals, and any other line is a paragraph.
After a change, run `fineval-repro pin --update` in examples/demo.
"""

from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path

from fpdf import FPDF, FontFace

SOURCES = Path(__file__).parent
DOCUMENTS = SOURCES.parent / "demo" / "documents"
NOTICE = "Synthetic document. The company and its figures are fictional."


def draw(source: str) -> bytes:
    pdf = FPDF(format="letter")
    # The same text gives the same bytes: no clock, and no zlib, whose output varies between builds.
    pdf.set_creation_date(datetime(2025, 1, 1, tzinfo=UTC))
    pdf.set_compression(False)
    pdf.set_margins(22, 20)
    for page in source.split("\n---\n"):
        pdf.add_page()
        for is_table, lines in groupby(page.splitlines(), lambda line: " | " in line):
            (draw_table if is_table else draw_text)(pdf, [line for line in lines if line])
        pdf.set_font("Times", "I", 8)
        pdf.text(22, 268, f"{NOTICE} Page {pdf.page}")
    return bytes(pdf.output())


def draw_text(pdf: FPDF, lines: list[str]) -> None:
    for line in lines:
        text = line.lstrip("#")
        level = len(line) - len(text)
        pdf.set_font("Times", "B" if level else "", (11, 18, 12)[level])
        pdf.multi_cell(0, 5.5, text.strip(), align="L", new_x="LMARGIN", padding=(2, 0, 1.5, 0))


def draw_table(pdf: FPDF, lines: list[str]) -> None:
    figures = lines[0].count(" | ")
    pdf.set_font("Times", "", 10)
    with pdf.table(
        col_widths=(5, *[2] * figures),
        text_align=("LEFT", *["RIGHT"] * figures),
        borders_layout="SINGLE_TOP_LINE",
        line_height=5.5,
    ) as table:
        for line in lines:
            table.row(line.lstrip("*").split(" | "), style=FontFace(emphasis="B") if line[0] == "*" else None)
    pdf.ln(3)


if __name__ == "__main__":
    for path in sorted(SOURCES.glob("*.txt")):
        (DOCUMENTS / f"{path.stem}.pdf").write_bytes(draw(path.read_text(encoding="utf-8")))
