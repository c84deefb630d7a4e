"""Versions of the parts whose behaviour decides a result. Raise one whenever its output can change."""

EXTRACTOR = "2"
SCORER = "2"
TARGET_PROMPTS = "1"
JUDGE_PROMPTS = "1"
BUILT_IN_TARGETS = {"lexical": "1", "bm25": "1"}


def libraries(*names: str) -> dict[str, str]:
    """The versions of those of the named libraries that are installed."""
    from importlib import metadata

    return {name: found.version for name in names for found in metadata.distributions(name=name)}


def extraction() -> dict[str, str]:
    return {
        "extractor": EXTRACTOR,
        **libraries("lxml", "pypdfium2", "pymupdf", "tinycss2", "cssselect2", "python-docx", "openpyxl"),
    }
