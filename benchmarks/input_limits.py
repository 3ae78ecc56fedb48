"""How soon input past each limit is refused, by an API whose address space is capped."""

import resource
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.memory import peak_megabytes
from tests.support import oversized
from tests.support.service import Service
from tests.support.specs import spec_of
from tests.support.vendor import Vendor

ADDRESS_SPACE = 2 * 2**30
MOST_SECONDS = 1


def main():
    slowest = 0
    with (
        tempfile.TemporaryDirectory() as folder,
        Vendor(default="OK.") as vendor,
        Service(Path(folder), vendor.toml("lab"), workers=1) as service,
    ):
        resource.prlimit(service.api.pid, resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
        service.run(spec_of("lab/m"))
        for name, (_, body) in oversized.bodies().items():
            started = time.monotonic()
            status = service.http.post("/v1/analyses", content=body).status_code
            seconds = time.monotonic() - started
            assert status in (413, 422), f"{name}: {status}"
            print(f"{name:18}{len(body) / 1e6:5.1f} MB, refused in {seconds:.2f} s")
            slowest = max(slowest, seconds)
        assert service.run(spec_of("lab/m", 3))["status"] == "done"
        print(
            f"The API still serves. Its peak memory was {peak_megabytes(service.api.pid):.0f} MB."
        )
    if slowest > MOST_SECONDS:
        sys.exit(f"A refusal should take at most {MOST_SECONDS} s.")


if __name__ == "__main__":
    main()
