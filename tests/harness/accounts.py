"""The status's account of the samples that were taken, stored and lost."""


def check_accounts(daemon):
    """Every sample that BPF took is in the store, or is counted as lost."""
    status = daemon.get("status").json()
    end = status["last_bucket_end"]
    for kind, part, taken in (("cpu", "sampling", "ticks"), ("offcpu", "offcpu", "captures")):
        account = status[part]
        assert account[taken] == account["stored"] + sum(account["lost"].values())
        if kind == "cpu":
            assert daemon.get("profile", to=end).json()["samples"] == account["stored"]
    return status
