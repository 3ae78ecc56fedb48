"""Input past a stated limit is refused with that limit, and the service goes on."""

from tests.support import oversized
from tests.support.service import Service
from tests.support.specs import spec_of


def test_each_limit_is_enforced_and_named(service, vendor, model, subtests):
    for name, (limit, body) in oversized.bodies().items():
        with subtests.test(name):
            response = service.http.post("/v1/analyses", content=body)
            assert response.status_code in (413, 422)
            assert str(limit) in response.text.replace(",", "")
            assert len(response.text) < 20_000

    assert not vendor.calls
    assert service.run(spec_of(model()))["status"] == "done"


def test_submissions_are_limited_for_each_key(tmp_path):
    config = '[providers.lab]\nkind = "openai"\nbase_url = "http://127.0.0.1:9/v1"\n'
    with Service(tmp_path, config, workers=0, ABLATIO_SUBMISSIONS_PER_MINUTE=2) as service:
        posts = [service.http.post("/v1/analyses", json=spec_of("lab/m")) for _ in range(3)]

        assert [post.status_code for post in posts] == [202, 202, 429]
        assert "2 analyses a minute" in posts[2].text
        other = service.submit(spec_of("lab/m"), service.client(service.new_key()))
        assert "No worker is up" in service.status(other)["reason"]
