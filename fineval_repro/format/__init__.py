"""The published records, their hashes, and `Run`. schemas/ is generated from the models here."""
