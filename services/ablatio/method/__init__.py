"""The method as pure code: no network, database, file or clock."""
