"""Which hosts a fleet has: copies of one store, restored backups, and wrong clocks."""

import os
import shutil
import time

import pytest

from harness.fleet import shipping, wait_until_shipped, write_history
from harness.programs import smolder, wait_for, workload
from harness.service import scrape

HOUR = 3600
# Buckets of this hour are all in one slot of each tier, and the hour is over.
SLOT = int(time.time()) // HOUR * HOUR - 2 * HOUR
RELEASE = '{service="shop",release="1"}'


def samples(reader):
    found = reader.folded(from_="now-1d", value="samples")
    return {stack[-1]: count for stack, count in found.items()}


def release_samples(reader):
    (release,) = reader.get("releases", service="shop").json()["releases"]
    return release["samples"]


def names(reader):
    return [host["host"] for host in reader.get("hosts").json()["hosts"]]


def import_and_ship(host, text):
    host.post("import", text, time=SLOT, labels=RELEASE)
    wait_for(lambda: not host.get("status").json()["rollups_pending"], "the rollups")
    wait_until_shipped(host)


@pytest.mark.parametrize("clones", [["a", "b"], ["image", "image"]])
def test_hosts_from_one_image_are_each_their_own_and_its_data_counts_once(fleet, clones):
    write_history(fleet.folder / "image", [(SLOT, "image", "x", "built", 3)])
    with fleet.unshipped("image") as image:
        image.post("import", "imported 5\n", time=SLOT, labels=RELEASE)
    hosts = []
    for number, name in enumerate(clones):
        shutil.copytree(fleet.folder / "image", fleet.folder / f"clone-{number}")
        hosts.append(fleet.host(name, folder=f"clone-{number}"))
    for number, host in enumerate(hosts):
        import_and_ship(host, f"own{number} {10 ** (number + 1)}\n")
    reader = fleet.reader()
    assert samples(reader) == {"built": 3, "imported": 5, "own0": 10, "own1": 100}
    assert release_samples(reader) == 5 + 10 + 100
    listed = reader.get("hosts").json()["hosts"]
    assert [host["host"] for host in listed] == clones
    uuids = {host.get("status").json()["store"]["uuid"] for host in hosts}
    assert {host["store"] for host in listed} == uuids and len(uuids) == 2


def test_clones_of_a_store_that_no_daemon_had_opened_find_each_other_in_the_fleet(fleet):
    write_history(fleet.folder / "a", [(SLOT, "image", "x", "built", 3)])
    shutil.copytree(fleet.folder / "a", fleet.folder / "b")
    hosts, reader = [fleet.host(name) for name in "ab"], fleet.reader()
    wait_for(lambda: names(reader) == ["a", "b"], "the clones to part")
    for number, host in enumerate(hosts):
        import_and_ship(host, f"own{number} {10 ** (number + 1)}\n")
    assert samples(reader) == {"built": 3, "own0": 10, "own1": 100}
    assert release_samples(reader) == 110


@pytest.mark.parametrize("restore", [os.rename, shutil.copyfile], ids=["new file", "same file"])
def test_a_restored_backup_counts_nothing_twice_and_hides_nothing(fleet, restore):
    """A restore into the same file is like a disk's snapshot: only the fleet can tell."""
    folder, backup = fleet.folder / "a", fleet.folder / "backup.db"
    write_history(folder, [(SLOT, "a", "x", "collected", 1)])
    smolder("backup", "--db", folder / "smolder.db", backup)
    write_history(folder, [(SLOT + 10, "a", "x", "collected_later", 2)])
    host, reader = fleet.host("a"), fleet.reader()
    import_and_ship(host, "imported_later 4\n")
    host.stop()

    restore(backup, host.db)
    host.start()
    wait_until_shipped(host)
    import_and_ship(host, "after 8\n")
    expected = {"collected": 1, "collected_later": 2, "imported_later": 4, "after": 8}
    assert samples(reader) == expected
    assert release_samples(reader) == 4 + 8
    assert names(reader) == ["a"]


def test_a_copy_of_a_running_host_repeats_none_of_its_releases(fleet):
    original, reader = fleet.host("a"), fleet.reader()
    import_and_ship(original, "shared 1\n")
    (fleet.folder / "b").mkdir()
    smolder("backup", "--db", original.db, fleet.folder / "b" / "smolder.db")
    copy = fleet.host("b")
    import_and_ship(copy, "of_the_copy 2\n")
    import_and_ship(original, "of_the_original 4\n")
    assert samples(reader) == {"shared": 1, "of_the_copy": 2, "of_the_original": 4}
    assert release_samples(reader) == 7
    assert names(reader) == ["a", "b"]


def test_a_restart_is_the_same_host(fleet):
    host = fleet.host("a")
    import_and_ship(host, "f 1\n")
    before = host.get("status").json()["store"]["uuid"]
    host.process.kill()
    host.process.wait()
    host.start()
    import_and_ship(host, "g 2\n")
    assert [host["store"] for host in fleet.reader().get("hosts").json()["hosts"]] == [before]


@pytest.mark.parametrize(("offset", "word"), [(HOUR, "ahead"), (-HOUR, "behind")])
def test_a_wrong_clock_is_flagged_on_the_host_and_beside_every_answer(fleet, offset, word):
    library = workload("wrong_clock.c", "-shared", "-fPIC")
    shifted = os.environ | {"LD_PRELOAD": str(library), "CLOCK_AHEAD": str(offset)}
    right, wrong, reader = fleet.host("right"), fleet.host("wrong", env=shifted), fleet.reader()
    for host in (right, wrong):
        for release, age in (("1", "10m"), ("2", "5m")):
            labels = f'{{service="shop",release="{release}"}}'
            host.post("import", "f 1000\n", time=f"now-{age}", labels=labels)
        wait_for(lambda host=host: not shipping(host)["behind"], "the imports to be shipped")

    listed = reader.get("hosts").json()["hosts"]
    assert [(host["clock_wrong"], host["clock_offset"]) for host in listed] == [
        (False, 0),
        (True, pytest.approx(offset, abs=30)),
    ]
    lines = smolder("hosts", "--server", reader.url).stdout.splitlines()
    assert lines[1].endswith("up to date") and "clock" in lines[2] and lines[2].endswith(word)
    assert reader.get("top").json()["coverage"]["wrong_clocks"] == 1
    assert "wrong clock" in smolder("top", "--server", reader.url).stdout
    assert "wrong clock" in " ".join(reader.get("diff", service="shop").json()["warnings"])
    assert "clock is wrong on 1 host" in " ".join(reader.get("status").json()["warnings"])
    assert scrape(reader)['fleet_hosts{state="wrong_clock"}'] == 1
    assert word in " ".join(wrong.get("status").json()["warnings"])
    assert scrape(wrong)["ship_clock_offset_seconds"] == pytest.approx(offset, abs=30)
    assert right.get("status").json()["warnings"] == []
