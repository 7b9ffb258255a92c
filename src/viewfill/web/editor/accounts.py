"""Whose connection this is. Every account on a machine can reach its loopback address."""

import contextlib

import psutil


def is_own_connection(client: tuple[str, int], server: tuple[str, int]) -> bool:
    """Whether the client's end is held by a process of the account that runs this one."""
    account = psutil.Process().username()
    for process in psutil.process_iter(["username"]):  # on macOS, only root may list all connections at once
        with contextlib.suppress(psutil.Error):
            connections = process.net_connections("tcp") if process.info["username"] == account else []
            if any((each.laddr, each.raddr) == (client, server) for each in connections):
                return True
    return False
