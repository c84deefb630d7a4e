"""From a document's bytes to its texts. These run in child processes, so they import little."""
