"""pdfium_loop.py FOLDER: takes the text of every page, and prints the number of pages."""

import sys
from pathlib import Path

import pypdfium2

pages = 0
for path in Path(sys.argv[1]).iterdir():
    with pypdfium2.PdfDocument(path) as document:
        for page in document:
            page.get_textpage().get_text_range()
            page.close()
            pages += 1
print(pages)
