"""Sizes past which input is refused at once. docs/limits.md states them for users."""

MIB = 1024 * 1024

DOCUMENT_BYTES = 256 * MIB
USER_FILE_BYTES = 256 * MIB
CASES = 1_000_000
RESPONSE_BYTES = 16 * MIB
