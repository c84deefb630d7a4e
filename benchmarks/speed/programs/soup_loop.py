"""soup_loop.py FOLDER: prints the SHA-256 of each filing's pin text."""

import hashlib
import sys
import warnings
from pathlib import Path

from bs4 import BeautifulSoup, XMLParsedAsHTMLWarning

warnings.simplefilter("ignore", XMLParsedAsHTMLWarning)
for path in Path(sys.argv[1]).iterdir():
    text = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser").get_text(" ")
    print(hashlib.sha256(" ".join(text.split()).encode()).hexdigest())
