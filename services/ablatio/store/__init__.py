"""Tables and queries. Postgres is the only truth; Redis may be wiped at any time."""
