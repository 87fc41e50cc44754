"""Installs conda-forge packages without a conda tool. Arguments: PREFIX PACKAGE...

As for conda, CONDA_SUBDIR names the system that they are for, if it is not this one.
"""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, *packages: str) -> None:
    platform = rattler.Platform(os.environ.get("CONDA_SUBDIR") or str(rattler.Platform.current()))
    virtual = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(
        ["conda-forge"], packages, platforms=[platform, "noarch"], virtual_packages=virtual
    )
    await rattler.install(records, target_prefix=prefix, platform=platform)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
