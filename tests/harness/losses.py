"""What a daemon says that it has lost."""

from harness.programs import smolder


def losses(daemon):
    """The count of each cause. The client must print the meaning and the remedy of each."""
    listed = daemon.get("status").json()["losses"]
    printed = smolder("status", "--server", daemon.url).stdout
    for loss in listed:
        assert "See the daemon's log" not in loss["remedy"]
        assert loss["meaning"] in printed
        assert loss["remedy"] in printed
    return {loss["cause"]: loss["count"] for loss in listed}
