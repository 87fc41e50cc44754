"""Installs conda-forge packages without a conda tool. Arguments: PREFIX PACKAGE..."""

import asyncio
import sys

import rattler


async def install(prefix: str, *packages: str) -> None:
    records = await rattler.solve(
        ["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, target_prefix=prefix)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
