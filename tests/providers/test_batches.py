from datetime import UTC, datetime, timedelta

import pytest

from ablatio.providers import batches, prices
from ablatio.providers.types import Dialect, ErrorKind, ProviderError
from tests.providers.asking import ask, request
from tests.support.vendor import TOO_LONG, refuses

both = pytest.mark.parametrize("model", ["lab/m", "claude/m"])


def submit(model, count=3, token="ours", dialect=None, **changes):
    requests = {f"c{n}": request(model, user=f"question {n}", **changes) for n in range(count)}
    return batches.submit(model, token, requests, dialect or Dialect())


def results(model, batch_id, dialect=None):
    return dict(batches.results(model, batch_id, dialect or Dialect()))


@both
def test_a_batch_gives_the_live_answers_by_id_at_half_the_price(vendor, model):
    vendor.models["m"] = lambda call: f"{call.user}\u2028\x85\x00" + "é" * 5000
    vendor.hold_batches = True
    batch_id = submit(model, count=40)
    assert not batches.poll(model, batch_id)
    vendor.release_batches()
    assert batches.poll(model, batch_id)

    replies = results(model, batch_id)
    assert list(replies) != [f"c{n}" for n in range(40)]
    assert not any(call.marked for call in vendor.calls)
    paid = sum(prices.cost(model, reply.usage, batch=True) for reply in replies.values())
    assert paid == pytest.approx(vendor.bill)
    for n in range(40):
        live = ask(model, user=f"question {n}")
        assert (replies[f"c{n}"].text, replies[f"c{n}"].usage) == (live.text, live.usage)
    assert vendor.bill == pytest.approx(3 * paid)


@both
def test_expired_and_refused_items_stand_beside_the_answers(vendor, model):
    vendor.models["m"] = lambda call: TOO_LONG if call.user.endswith("1") else "Fine."
    vendor.expire = lambda call: call.user.endswith("2")
    found = results(model, submit(model))
    assert found["c0"].text == "Fine."
    assert found["c1"].kind is ErrorKind.REJECTED
    assert (found["c2"].kind, found["c2"].maybe_billed) == (ErrorKind.TRANSIENT, False)
    assert "expired" in found["c2"].message


@both
def test_a_refused_parameter_teaches_the_dialect(vendor, model):
    vendor.models["m"] = refuses("temperature")
    refusal = results(model, submit(model))["c0"]
    assert (refusal.kind, refusal.dialect) == (ErrorKind.DIALECT, Dialect(drop_temperature=True))
    again = submit(model, dialect=refusal.dialect)
    assert results(model, again, refusal.dialect)["c0"].text == "OK."


@both
def test_cancelling_ends_the_batch_and_may_be_repeated(vendor, model):
    vendor.hold_batches = True
    batch_id = submit(model)
    batches.cancel(model, batch_id)
    batches.cancel(model, batch_id)
    assert batches.poll(model, batch_id)
    assert [error.kind for error in results(model, batch_id).values()] == [ErrorKind.TRANSIENT] * 3


@both
def test_a_batch_whose_id_was_lost_is_found_among_others(vendor, model):
    vendor.hold_batches = True
    old, known = submit(model, token="old"), submit(model, token="known")
    vendor.batches[old].created -= 3600
    since = datetime.now(UTC) - timedelta(seconds=1)
    assert batches.find(model, "ours", since, 3, {known}) is None
    lost = submit(model)
    for n in range(25):
        submit(model, count=2, token=f"other {n}")
    assert batches.find(model, "ours", since, 3, {known}) == lost


@both
def test_a_late_reply_to_a_submission_says_that_the_batch_may_exist(vendor, configure, model):
    configure(
        vendor.toml("lab", timeout_seconds=1)
        + vendor.toml("claude", "anthropic", timeout_seconds=1)
    )
    vendor.submission_delay, vendor.hold_batches = 30, True
    since = datetime.now(UTC)
    with pytest.raises(ProviderError) as caught:
        submit(model)
    assert caught.value.maybe_billed
    assert [batches.find(model, "ours", since, 3, ())] == list(vendor.batches)


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("token_limit_exceeded", ErrorKind.THROTTLED),
        ("model_not_found", ErrorKind.UNKNOWN_MODEL),
        ("invalid_json_line", ErrorKind.REJECTED),
    ],
)
def test_a_batch_that_failed_as_a_whole_raises(vendor, code, kind):
    vendor.fail_batches = {"code": code, "message": "It didn't start."}
    batch_id = submit("lab/m")
    assert batches.poll("lab/m", batch_id)
    with pytest.raises(ProviderError, match="It didn't start") as caught:
        results("lab/m", batch_id)
    assert (caught.value.kind, caught.value.whole_batch) == (kind, True)


@both
def test_a_failed_download_is_not_a_failed_batch(vendor, model):
    vendor.models["m"] = "Paid for."
    batch_id = submit(model)
    vendor.key = "rotated"
    with pytest.raises(ProviderError) as caught:
        results(model, batch_id)
    assert not caught.value.whole_batch


@both
def test_an_endpoint_without_batches_is_named(vendor, model):
    vendor.has_batches = False
    with pytest.raises(ProviderError, match=r"has no batch API.*batch: false"):
        submit(model)


def test_who_has_batches(vendor):
    names = ["anthropic", "openai", "lab", "claude", "gemini", "xai", "mistral", "ollama", "local"]
    assert [name for name in names if batches.supports(f"{name}/m")] == names[:4]
