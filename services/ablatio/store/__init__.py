"""The tables, and every query on them. All state is in Postgres; Redis may be wiped at any time.

A round is written by `new_calls` and `request_parts`, handed out by `dispatch`, taken by `claims`
and finished by `replies` or `failures`. `evidence` and `call_records` read it back.
"""
