"""The auditor's checks. They reach no target and no network, and run nothing that an archive names."""
