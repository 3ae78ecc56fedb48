"""Store each call's request, and let a call name any model."""

import json
import sys

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "request_parts",
        sa.Column("analysis_id", sa.Uuid(as_uuid=False), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["analysis_id"], ["analyses.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("analysis_id", "number"),
    )
    op.add_column("analyses", sa.Column("study", sa.Text()))
    op.add_column("runs", sa.Column("role", sa.Text(), nullable=False, server_default="tested"))
    op.add_column("calls", sa.Column("prefix_part", sa.Integer()))
    op.add_column("calls", sa.Column("messages_part", sa.Integer()))
    op.add_column(
        "calls", sa.Column("blank_tries", sa.SmallInteger(), nullable=False, server_default="0")
    )
    for flag in ("optional", "extra_scenario"):
        op.add_column(
            "calls", sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.alter_column("calls", "condition_id", nullable=True)
    op.create_index(
        "calls_blocked",
        "calls",
        ["run_id", "prefix_part"],
        postgresql_where=sa.text("status = 'blocked'"),
    )
    op.create_index(
        "calls_optional",
        "calls",
        ["run_id"],
        postgresql_where=sa.text("optional AND status IN ('pending', 'waiting', 'blocked')"),
    )
    _name_the_studies(op.get_bind())
    _stop_reusing_blank_replies(op.get_bind())


def _name_the_studies(connection: sa.Connection) -> None:
    """One at a time, as an experiment may be large, and in Python, as it may hold a NUL."""
    read = sa.text("SELECT experiment FROM analyses WHERE id = :id")
    write = sa.text("UPDATE analyses SET study = :study WHERE id = :id")
    for id in connection.scalars(sa.text("SELECT id FROM analyses")).all():
        spec = json.loads(connection.scalar(read, {"id": id}))["spec"]
        if spec["against"] is not None:
            study = "check"
        elif spec["design"] == "factorial":
            study = "factorial"
        else:
            study = "pruning" if spec["confirm"] else "ablation"
        connection.execute(write, {"id": id, "study": study})


def _stop_reusing_blank_replies(connection: sa.Connection) -> None:
    """The text is stored as bytes, so Postgres narrows the search and Python decides."""
    spaces = "".join(filter(str.isspace, map(chr, range(sys.maxunicode)))).encode()
    candidates = sa.text("""
        SELECT id, text FROM answers
        WHERE request_key IS NOT NULL AND finish_reason <> 'length' AND tool_calls = '[]'
          AND btrim(text, :spaces) = ''
    """)
    rows = connection.execute(candidates, {"spaces": spaces})
    ids = [row.id for row in rows if not row.text.decode(errors="replace").strip()]
    forget = sa.text("UPDATE answers SET request_key = NULL WHERE id = ANY(CAST(:ids AS bigint[]))")
    connection.execute(forget, {"ids": ids})
