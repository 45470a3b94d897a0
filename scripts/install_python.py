"""Installs a Python version from conda-forge: `install_python.py VERSION PREFIX`."""

import asyncio
import sys

import rattler


async def install_python(version: str, prefix: str) -> None:
    """Install the latest patch release of `version`, such as 3.14, into the directory `prefix`."""
    virtual_packages = rattler.VirtualPackage.detect()
    specifications = [f"python={version}", "python-gil"]
    records = await rattler.solve(
        ["conda-forge"], specifications, virtual_packages=virtual_packages
    )
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_python(*sys.argv[1:]))
