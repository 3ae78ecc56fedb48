"""Run as a module with PACKAGE PREFIX CACHE, it installs a package from conda-forge."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(package: str, prefix: Path, cache: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [package],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])))
    except Exception as error:  # rattler's errors have no common base.
        sys.exit(str(error))
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
