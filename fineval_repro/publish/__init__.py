"""From a stored run to a public archive: assembling, the leak scan, the zip."""
