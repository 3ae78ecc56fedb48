"""What lets Ablatio run with no settings: its own Postgres and Redis, and small CPU models."""
