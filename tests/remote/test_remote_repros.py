import pytest

from support.cluster import Cluster, DevServer


@pytest.mark.slow
def test_a_repro_and_its_files_travel_between_workers(project):
    project.script("""
        def coder():
            if first_time():
                return deliver({"a.txt": "wrong"})
            note("refusal", attempt("submit-for-review", TASK)["error"]["message"])
            deliver({"a.txt": "right"})

        def code_reviewer():
            if not first_time():
                return approve()
            write({"probe.sh": "#!/bin/sh\\ngrep -q right a.txt"})
            sh("chmod +x probe.sh")
            reject("It is wrong", "--repro", "1=./probe.sh")
    """)
    project.init(tasks="a")

    with DevServer(project.home) as server, Cluster(project, server) as cluster:
        cluster.worker()
        project.run(*cluster.options)

    assert "Objection 1 stands: `./probe.sh` exited with 1" in project.notes("refusal")[0]
    assert project.landed("a.txt") == "right"
    assert not list(project.home.glob(".liza/checkouts/*/pool")), "a repro ran on the coordinator"
