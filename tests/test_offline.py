"""The rule by which conftest.py keeps tests off the network. No connection is made here."""

import pytest

from conftest import is_local


@pytest.mark.parametrize("address", [("127.0.0.1", 80), ("::1", 80, 0, 0), ("localhost", 80), "a.socket"])
def test_this_machine_is_allowed(address):
    assert is_local(address)


@pytest.mark.parametrize("host", ["192.0.2.1", "2001:db8::1", "example.invalid", "127.0.0.1.invalid"])
def test_other_hosts_are_not(host):
    assert not is_local((host, 443))
