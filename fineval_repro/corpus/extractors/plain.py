"""Plain text and Markdown, which are read as they are written."""

from fineval_repro.corpus.extractors.texts import PAGE_BREAK, Texts, collapse


def read_plain(text: str) -> Texts:
    pages = text.replace("\r\n", "\n").replace("\r", "\n").split(PAGE_BREAK)
    # Some tools end every page with a form feed, the last one too.
    if not pages[-1].strip():
        pages.pop()
    return Texts(pages, collapse(text))
