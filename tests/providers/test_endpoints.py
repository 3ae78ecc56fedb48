import pytest

from ablatio.config import config
from ablatio.errors import BadInput
from ablatio.providers import batches, endpoints
from ablatio.providers.types import Dialect, ErrorKind
from tests.providers.asking import ask, failure, request


@pytest.mark.parametrize("value", [None, " ", "“key”"])
def test_a_missing_key_is_named_before_any_request(vendor, monkeypatch, value):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-the-lab")
    monkeypatch.delenv("LAB_KEY")
    if value:
        monkeypatch.setenv("LAB_KEY", value)
    error = failure("lab/m")
    assert error.kind is ErrorKind.BAD_KEY
    assert "LAB_KEY" in error.message
    assert endpoints.check("lab") == error.message
    assert vendor.requests == []


@pytest.mark.parametrize("kind", ["openai", "anthropic"])
def test_nothing_meant_for_a_vendor_reaches_another_endpoint(vendor, configure, monkeypatch, kind):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{kind.upper()}_{name}", "private")
    custom = "X-Gateway: private\nauthorization: private\nx-api-key: private"
    monkeypatch.setenv(f"{kind.upper()}_CUSTOM_HEADERS", custom)
    vendor.models["m"] = "Hi."
    # A timeout of its own gets a client of its own, which is built in this environment.
    configure(vendor.toml("keyless", kind, timeout_seconds=77))
    ask("keyless/m")
    batches.submit("keyless/m", "ours", {"c1": request("keyless/m")}, Dialect())
    assert "private" not in repr(vendor.requests)


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_built_in_provider_works_from_its_usual_variables(vendor, configure, monkeypatch, name):
    configure("")
    vendor.models["m"], vendor.key = "Hi.", "the-usual-key"
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", vendor.base_url(name))
    monkeypatch.setenv(f"{name.upper()}_API_KEY", "the-usual-key\n")
    assert endpoints.endpoint(f"{name}/m") == f"{name} {vendor.base_url(name)}"
    assert ask(f"{name}/m").text == "Hi."
    assert endpoints.configured() == [name]


@pytest.mark.parametrize("name", ["lab", "claude"])
def test_check_tries_the_key_for_free(vendor, name):
    assert endpoints.check(name) is None
    vendor.key = "another"
    assert "LAB_KEY" in endpoints.check(name)
    assert [sent.path for sent in vendor.requests] == ["/v1/models"] * 2


def test_the_endpoint_is_the_server_and_not_its_name(vendor, configure):
    configure(
        vendor.toml("a", "anthropic")
        + vendor.toml("b", "anthropic", base_url=f"{vendor.url}/v1/")
        + vendor.toml("c", "anthropic", base_url=f"{vendor.url}/other")
    )
    a, b, c = (endpoints.endpoint(f"{name}/m") for name in "abc")
    assert a == b != c
    assert endpoints.configured() == ["a", "b", "c"]


def test_a_built_in_name_of_another_kind_inherits_nothing(vendor, configure):
    configure(vendor.toml("anthropic", kind="openai"))
    assert config().providers["anthropic"].api_key_env is None


@pytest.mark.parametrize(
    "setting",
    [
        {"api_key_env": "sk-secret-123"},
        {"base_url": "http://user:secret@127.0.0.1/v1"},
        {"base_url": "127.0.0.1:8001/v1"},
        {"base_url": "http://127.0.0.1:80a/v1"},
    ],
)
def test_a_mistyped_provider_is_refused_without_showing_a_secret(vendor, configure, setting):
    configure(vendor.toml("lab", **setting))
    with pytest.raises(BadInput, match=f"providers.lab.{next(iter(setting))}") as caught:
        config()
    assert "secret" not in str(caught.value)
