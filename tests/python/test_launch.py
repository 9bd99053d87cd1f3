"""Ways to start and to end. Each test here needs processes of its own."""

import re
import sys
import textwrap

import pytest

import pgshim
from jobs import HERE, mpiexec, run
from pgshim import _pmi

needs_pmi = pytest.mark.skipif(
    pgshim.host_version().startswith("Open MPI"), reason="this MPI starts under mpiexec only"
)


def python(code):
    return "-c", textwrap.dedent(code)


def test_example_under_mpiexec():
    output = run(mpiexec(2, HERE.parent.parent / "examples/ddp.py"))
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", output)]
    assert losses[-1] < losses[0] / 10 and "pgshim:" not in output


@pytest.mark.parametrize("call", ["recv(tensor, src=1)", "irecv(tensor, src=1).wait()"])
def test_receive_from_a_rank_that_has_exited(call):
    """The group's timeout is far beyond the job's, so only noticing the exit ends it."""
    code = python(f"""
        import sys, torch, torch.distributed as dist, pgshim
        dist.init_process_group("pgshim")
        if dist.get_rank() == 1:
            sys.exit(0)
        tensor = torch.empty(4)
        try:
            dist.{call}
        except RuntimeError as error:
            print(error)
    """)
    assert "rank 1 has finalized without sending" in run(mpiexec(2, *code))


def test_signal_handlers_outlast_the_start_of_mpi():
    code = python("""
        import signal, pgshim
        seen = []
        for number in signal.SIGHUP, signal.SIGUSR1:
            signal.signal(number, lambda number, _: seen.append(signal.Signals(number).name))
        pgshim.ProcessGroup().barrier()
        for number in signal.SIGHUP, signal.SIGUSR1:
            signal.raise_signal(number)
        print(seen)
    """)
    assert run(mpiexec(2, *code)).count("['SIGHUP', 'SIGUSR1']") == 2


def test_a_hangup_ends_a_rank():
    code = python("""
        import signal
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
        import pgshim
        pgshim.ProcessGroup().barrier()
        print("started", flush=True)
        signal.raise_signal(signal.SIGHUP)
    """)
    assert "started" in run(mpiexec(1, *code), fails=True)


def test_recreated_under_mpiexec():
    assert run(mpiexec(2, HERE / "spawned.py")).count("finished") == 2


@needs_pmi
def test_recreated_under_torchrun():
    output = run([sys.executable, HERE / "torchrun.py", HERE / "spawned.py"], PGSHIM_REPORT="1")
    assert output.count("finished") == 2
    assert re.search(r"pg_allgather\b.*\bshm\b", output)


@needs_pmi
def test_recreated_under_spawn(tmp_path):
    assert "finished" in run([sys.executable, HERE / "spawned.py", "spawn", tmp_path])


@needs_pmi
def test_subprocess_of_a_rank_is_no_rank():
    child = python("""
        import os, socket, torch.distributed as dist, pgshim
        pgshim.host_version()  # loads the MPI
        os.dup2((taken := socket.socket()).fileno(), int(os.environ["PMI_FD"]), False)
        try:
            pgshim.ProcessGroup()
        except pgshim.Error as error:
            print(error)
        dist.init_process_group("pgshim", store=dist.HashStore(), rank=0, world_size=1)
        print("child of", pgshim.ProcessGroup().size)
    """)
    parent = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]], check=True)"
    output = run(mpiexec(1, "-c", parent, *child))
    assert "but not its socket" in output and "child of 1" in output


@needs_pmi
def test_forked_ranks_give_a_report(tmp_path):
    output = run([sys.executable, HERE / "workers.py", "fork", tmp_path], PGSHIM_REPORT="1")
    assert re.search(r"pg_allreduce\b.*\bshm\b", output)


@needs_pmi
def test_a_settings_file_may_ask_for_the_report(tmp_path):
    settings = tmp_path / "settings.conf"
    settings.write_text("PGSHIM_REPORT=1\n")
    command = [sys.executable, HERE / "workers.py", "fork", tmp_path]
    output = run(command, PGSHIM_SETTINGS=str(settings))
    assert re.search(r"pg_allreduce\b.*\bshm\b", output)


@needs_pmi
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_report_does_not_cut_off_a_workers_thread(tmp_path, method):
    output = run([sys.executable, HERE / "workers.py", method, tmp_path, "late"], PGSHIM_REPORT="1")
    assert output.count("sum 2") == 2


def test_import_after_torch_and_alone():
    code = python("""
        import torch, torch.distributed as dist, pgshim
        dist.init_process_group("pgshim", store=dist.HashStore(), rank=0, world_size=1)
        dist.all_reduce(value := torch.ones(1))
        print(f"sum {value.item()}")
    """)
    assert "sum 1.0" in run([sys.executable, *code])


def test_import_starts_and_loads_nothing():
    code = python("""
        import sys, pgshim
        print(pgshim.is_initialized(), {"torch", "numpy", "mpi4py"} & set(sys.modules))
    """)
    assert run([sys.executable, *code]) == "False set()\n"


def test_host_without_pmi_says_to_use_mpiexec(monkeypatch):
    monkeypatch.setattr(pgshim._native, "host_version", lambda: "Open MPI 4.1.4")
    with pytest.raises(pgshim.Error, match="Open MPI 4.1.4 cannot start .* `mpiexec -n 2"):
        pgshim._launch.start_over(None, 0, 2)


def test_no_job_of_one_under_torchrun():
    code = python("import pgshim; pgshim.ProcessGroup()")
    assert "init_process_group" in run([sys.executable, *code], fails=True, TORCHELASTIC_RUN_ID="1")


@pytest.mark.parametrize(
    "hosts, mapping",
    [("aa", "(0,1,2)"), ("aabbc", "(0,2,2),(2,1,1)"), ("abab", "(0,2,1),(0,2,1)")],
)
def test_process_mapping(hosts, mapping):
    assert _pmi.process_mapping(list(hosts)) == f"(vector,{mapping})"


@pytest.mark.parametrize("failure", ["sys.exit(3)", "1 / 0"])
def test_failed_rank_ends_the_job(failure):
    code = python(f"""
        import sys, pgshim
        world = pgshim.ProcessGroup()
        if world.rank == 0:
            {failure}
        world.recv(bytearray(1), 0)
        print("went on after the receive")
    """)
    assert "went on" not in run(mpiexec(2, *code), fails=True)


def test_exit_with_pending_work_and_a_waiting_thread():
    code = python("""
        import threading, pgshim
        world = pgshim.ProcessGroup()
        world.irecv(bytearray(1)).add_done_callback(print)
        threading.Thread(target=world.recv, args=[bytearray(1)], daemon=True).start()
        values = bytearray(1 << 22)
        world.allreduce(values, async_op=True)
    """)
    assert run(mpiexec(2, *code)) == ""


def test_callbacks_of_finished_work_run_before_exit():
    code = python("""
        import threading, time, pgshim
        world, first_runs = pgshim.ProcessGroup(), threading.Event()
        works = [world.irecv(bytearray(1), 0, tag) for tag in range(2)]
        works[0].add_done_callback(lambda _: (first_runs.set(), time.sleep(0.3)))
        world.send(b"1", 0, 0)
        first_runs.wait()
        works[1].add_done_callback(lambda _: print("called"))
        world.send(b"2", 0, 1)
        works[1].wait()
    """)
    assert run(mpiexec(1, *code)).strip() == "called"


def test_subgroup_without_rank_0_after_that_has_left():
    code = python("""
        import time, torch, torch.distributed as dist, pgshim
        dist.init_process_group("pgshim")
        if dist.get_rank() > 0:
            time.sleep(1)
        group = dist.new_group([1])
        if dist.get_rank() > 0:
            dist.all_reduce(value := torch.ones(1), group=group)
            print(value.item())
        dist.destroy_process_group()
    """)
    assert run(mpiexec(2, *code)).strip() == "1.0"


@pytest.mark.parametrize("ending", ["pass", "MPI.Finalize()", "pgshim.finalize()"])
@pytest.mark.parametrize("level", ["multiple", "funneled"])
def test_mpi4py_imported_first(level, ending):
    code = python(f"""
        import array, mpi4py
        mpi4py.rc.thread_level = "{level}"
        from mpi4py import MPI
        import pgshim
        group = pgshim.ProcessGroup().new_group([0, 1])
        group.allreduce(values := array.array("i", [1]))
        assert values[0] == MPI.COMM_WORLD.allreduce(1) == 2
        {ending}
        assert ("destroyed" in repr(group)) == {ending != "pass"}
    """)
    assert run(mpiexec(2, *code)) == ""


def test_forked_data_loader_workers_have_their_own_shared_tensors():
    code = python("""
        import torch, torch.distributed as dist, pgshim
        from torch.utils.data import DataLoader

        def shared(value):
            return pgshim.empty((4, 1 << 16), torch.float32).fill_(value)

        class Rows:
            def __len__(self):
                return 4

            def __getitem__(self, row):
                shared(9)  # a worker's allocation must not take one of its parent's blocks
                return self.tensor[row].add_(1).clone()

        dist.init_process_group("pgshim")
        rows = Rows()
        rows.tensor = shared(1)
        loader = DataLoader(
            rows, num_workers=1, persistent_workers=True, multiprocessing_context="fork"
        )
        assert all((row == 2).all() for row in loader) and (rows.tensor == 1).all()

        address = rows.tensor.data_ptr()
        del rows.tensor
        recycled = shared(7)
        assert recycled.data_ptr() == address and all((row == 3).all() for row in loader)

        dist.all_reduce(recycled)
        assert (recycled == 14).all() and pgshim.report_count("pg_allreduce", "shm", "direct") == 1
    """)
    run(mpiexec(2, *code), PGSHIM_REPORT="1")


def test_no_job_of_one_under_a_launcher_that_mpi_does_not_understand():
    code = python("import pgshim; pgshim.ProcessGroup()")
    foreign = {"OMPI_COMM_WORLD_SIZE": "2"}
    if pgshim.host_version().startswith("Open MPI"):
        foreign = {"PMI_RANK": "0", "PMI_SIZE": "2"}
    assert "launcher started 2 ranks" in run([sys.executable, *code], fails=True, **foreign)
