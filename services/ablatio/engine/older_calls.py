"""Gives a stored request to the calls that release 1.0.0 left open, which had none."""

from sqlalchemy import bindparam, select, update

from ablatio.method.experiment import Experiment
from ablatio.method.prompt.rendering import Renderer
from ablatio.store import lifecycle
from ablatio.store.claims import ClaimedCall
from ablatio.store.database import engine
from ablatio.store.evidence import condition_from
from ablatio.store.request_parts import PartWriter, RequestParts
from ablatio.store.tables import calls, conditions


def fill_in(call: ClaimedCall, experiment: Experiment) -> dict[int, RequestParts]:
    """Stores the requests of this call's model and condition, and gives their parts by call id.

    They are done together because they wait together for the provider's prompt cache.
    """
    alike = (calls.c.condition_id == call.condition_id) & (calls.c.run_id == call.run_id)
    renderer = Renderer(experiment)
    with engine().begin() as connection:
        lifecycle.lock(connection, call.analysis_id)
        bare = select(*calls.c["id", "scenario"]).where(alike, calls.c.prefix_part.is_(None))
        if rows := connection.execute(bare.order_by(calls.c.id)).all():
            stored = select(conditions.c.definition).filter_by(id=call.condition_id)
            condition = condition_from(connection.execute(stored).scalar_one())
            writer = PartWriter(connection, call.analysis_id)
            prefix = writer.prefix(renderer.request(call.model, condition))
            values = [
                {"call": row.id, "messages_part": writer.messages(renderer.messages(row.scenario))}
                for row in rows
            ]
            writer.save()
            each = update(calls).where(calls.c.id == bindparam("call"))
            connection.execute(each.values(prefix_part=prefix), values)
        filled = select(*calls.c["id", "prefix_part", "messages_part"]).where(alike)
        return {id: RequestParts(*parts) for id, *parts in connection.execute(filled)}
