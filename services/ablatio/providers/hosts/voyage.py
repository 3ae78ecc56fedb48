"""Voyage's API, or a gateway to it."""

import importlib

from ablatio.providers.hosts.host import Host, HttpRequest, HttpResponse


class VoyageHost(Host):
    default_url = "https://api.voyageai.com/v1"

    @property
    def price_list(self) -> str:
        """Only Voyage serves these models, so its prices hold at any address."""
        return "voyageai"

    def warm_up(self) -> None:
        self.require_key()
        importlib.import_module("ablatio.providers.voyage_sdk")

    def post(self, request: HttpRequest) -> HttpResponse:
        key, base_url = self.require_key(), self.settings.base_url and self.base_url

        from ablatio.providers import voyage_sdk

        return voyage_sdk.post(request, key, base_url, self.settings.timeout_seconds)
