"""Sizes past which input is refused at once. Each is stated in the page of docs/ that it bears on."""

MIB = 1024 * 1024

DOCUMENT_BYTES = 256 * MIB
USER_FILE_BYTES = 256 * MIB
CASES = 1_000_000
RESPONSE_BYTES = 16 * MIB
DOWNLOADS_AT_ONCE = 4

# What `verify` takes from an archive, which anyone may have made.
ARCHIVE_FILES = 2_000_000
ARCHIVE_CALLS = 10_000_000
ARCHIVE_JSON_BYTES = 256 * MIB
ARCHIVE_LINE_BYTES = 64 * MIB
MANIFEST_BYTES = 1 * MIB
PATTERN_SECONDS = 10
# Fixed beforehand: a publisher who chose the size of a nonce's sample could stop short of a false case.
SAMPLE_CASES = 20
# A zip may unpack to this many times its own size, or to ZIP_BYTES if that is more.
ZIP_RATIO = 100
ZIP_BYTES = 256 * MIB
