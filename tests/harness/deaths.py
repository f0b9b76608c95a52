"""OOM kills, which are staged only in a guest."""

import pytest

from harness.programs import wait_for, workload

MIB = 1 << 20
LIMIT = 24 * MIB
GROUP = "/sys/fs/cgroup/limited"


def check_deaths(guest, daemon):
    """The limit is on the cgroup above the process's own. The guest has no swap."""
    program = guest.install(workload("dying/dying.c", "-g"))
    guest.run(f"""
        echo +memory >/sys/fs/cgroup/cgroup.subtree_control
        mkdir -p {GROUP}/inner; echo {LIMIT} >{GROUP}/memory.max
        for name in small by_limit by_host by_fault; do ln -s {program} /tmp/$name; done
        sh -c 'echo $$ >{GROUP}/inner/cgroup.procs; exec /tmp/small hold 8' >/tmp/small.pid &""")

    def held():
        daemon.settle()
        found = daemon.get("memory", match='{comm="small"}').json()["all"]
        return (found["last"] or 0) > 8 * MIB and found

    small = wait_for(held, "resident memory")
    pid = guest.run("cat /tmp/small.pid").strip()
    resident = int(guest.run(f"grep VmRSS /proc/{pid}/status").split()[1]) * 1024
    assert (small["last"], small["limit"]) == (pytest.approx(resident, rel=0.1), LIMIT)

    statuses = guest.run(f"""set +e; kill -9 {pid}
        sh -c 'echo $$ >{GROUP}/inner/cgroup.procs; exec /tmp/by_limit leak 0'; echo $?
        /tmp/by_fault fault; echo $?
        sh -c 'echo 1000 >/proc/self/oom_score_adj; exec /tmp/by_host leak 0'; echo $?""")
    assert statuses.split() == ["137", "139", "137"]

    def all_told():
        daemon.settle()
        events = daemon.get("events").json()["events"]
        return len(events) >= 3 and {event["labels"]["comm"]: event for event in events}

    events = wait_for(all_told, "three events")
    assert {name: (event["event"], event["cause"]) for name, event in events.items()} == {
        "by_limit": ("oom_kill", "cgroup_limit"),
        "by_host": ("oom_kill", "host_memory"),
        "by_fault": ("crash", "SIGSEGV"),
    }
    killed = events["by_limit"]
    assert killed["stack"][-2:] == ["leak", "fill_cache"] and "[truncated]" not in killed["stack"]
    assert killed["limit"] == LIMIT and 0.8 * LIMIT < killed["rss"] < 1.2 * LIMIT
    assert events["by_fault"]["stack"][-2:] == ["serve_request", "write_nowhere"]
