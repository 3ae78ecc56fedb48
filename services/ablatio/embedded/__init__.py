"""What lets Ablatio run with no settings: its own Postgres and Redis, and small models on the CPU."""
