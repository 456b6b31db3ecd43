import json
import mmap
import sys
from functools import partial

import numpy as np
import pytest

from benchmarks import __main__ as command
from benchmarks import oracles, report, runner, table
from benchmarks.cases import CASES
from benchmarks.measure import Contender, interleave
from benchmarks.model import OURS, Case, Job, Peer, Skip, Wrong

ONCE = runner.Options(budget=1e-9)


def toy(answer=1, peers=(), **limits):
    job = Job((1,), lambda: answer, partial(oracles.equal, want=1), peers)
    return Case("toy", "Toy", lambda setup: job, **limits)


def peer(name, answer=1, role="target"):
    return Peer(name, lambda: lambda: answer, oracles.equal, role)


# The Dask case starts a cluster, which takes longer than all the others together.
@pytest.mark.parametrize("case", [c for c in CASES if "dask" not in c.name], ids=lambda c: c.name)
def test_case_gives_the_right_answer_at_a_tiny_size(case):
    options = runner.Options(0.002, 1e-9, ("scipy", "scikit-learn", "pillow"), memory=False)
    result = runner.run(case, options)
    if "skipped" in result:
        pytest.skip(result["skipped"])
    assert not table.failed(result), result
    assert not result["notes"]


def test_wrong_answers_are_reported():
    assert table.verdict(runner.run(toy(answer=2), ONCE)) == "WRONG"
    result = runner.run(toy(peers=[peer("other", answer=2)]), ONCE)
    assert not table.failed(result)
    assert "other differs" in table.row(result)


def test_missing_peer_and_missing_data_say_why():
    absent = Peer("absent", partial(__import__, "no_such_library"))
    result = runner.run(toy(peers=[absent], target=2), ONCE)
    assert "no_such_library" in table.row(result)
    assert result["met"] is None

    def build(setup):
        raise Skip("no scan")

    assert runner.run(Case("toy", "Toy", build), ONCE)["skipped"] == "no scan"


def test_slow_peers_run_on_request_and_the_ratio_is_against_a_target_peer():
    case = toy(peers=[peer("a"), peer("b", role="beside"), peer("c", role="slow")], target=9)
    result = runner.run(case, ONCE)
    assert (list(result["timings"]), result["peer"]) == ([OURS, "a", "b"], "a")
    result = runner.run(case, runner.Options(budget=1e-9, peers=["c"]))
    assert (list(result["timings"]), result["target"]) == ([OURS, "c"], 1)


def test_busy_mode_compares_with_one_thread():
    result = runner.run(toy(peers=[peer("a")]), runner.Options(budget=1e-9, busy=True))
    assert list(result["timings"]) == [OURS, "one thread"]


def test_a_peer_over_its_budget_is_not_run_again():
    slow, quick = Contender(int, times=[4e3]), Contender(int, times=[0.0])
    interleave([slow, quick], budget=1e3)
    assert (len(slow.times), len(quick.times)) == (1, 8)


@pytest.mark.skipif(sys.platform != "linux", reason="the gauge reads /proc")
def test_memory_freed_within_the_call_and_unknown_to_python_is_seen():
    def allocate():
        with mmap.mmap(-1, 60_000_000) as block:
            np.frombuffer(block, np.uint8).fill(1)

    job = Job((1,), allocate, lambda answer: None)
    result = runner.run(Case("toy", "Toy", lambda setup: job, memory_mb=30), ONCE)
    assert 55 < result["timings"][OURS]["peak_mb"] < 90
    assert result["met"] is False


def test_ward_check_rejects_a_wrong_height():
    X = np.random.default_rng(0).random((30, 2))
    Z = oracles.tree(X, "ward")
    oracles.sound_ward_tree(Z, X)
    Z[-1, 2] *= 1.001
    with pytest.raises(Wrong):
        oracles.sound_ward_tree(Z, X)


def test_unknown_case_is_refused(capsys):
    with pytest.raises(SystemExit):
        command.main(["no-such-*"])
    assert "no case matches 'no-such-*'" in capsys.readouterr().err


def test_report_replaces_only_its_section_and_names_lost_rows(tmp_path):
    pytest.importorskip("matplotlib")
    first, second, page = tmp_path / "1.json", tmp_path / "2.json", tmp_path / "page.md"
    argv = ["pdist-jaccard-small", "--scale", "0.01", "--budget", "1e-9", "--peers", "scipy"]
    assert command.main([*argv, "--json", str(first)]) == 0
    document = json.loads(first.read_text())
    document["results"][0] |= {"ratio": 0.25, "met": False}
    second.write_text(json.dumps(document))
    page.write_text(f"above\n{report.START}\nstale\n{report.END}\nbelow\n")
    report.write([first, second], page)
    text = page.read_text()
    assert text.startswith("above\n") and text.endswith("\nbelow\n") and "stale" not in text
    assert "`pdist-jaccard-small`: scipy is 4x as fast" in text
    assert document["command"] in text and (tmp_path / "benchmarks.png").exists()

    document["machine"]["cores"] += 1
    second.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="differ in hardware"):
        report.write([first, second], page)
    assert page.read_text() == text
