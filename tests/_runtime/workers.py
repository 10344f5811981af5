"""What test_devices.py runs in other processes."""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ADDRESS = "127.0.0.1:29500"
SET_FLAGS, UP_AND_LOOPBACK = 0x8914, 0x49


def make_table():
    """An odd number of rows, sorted by class, so that one process sees a single class."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.normal(5, 2, 501), "colour": rng.choice(["red", "blue"], 501, p=[0.7, 0.3])}
    )
    y = np.where(X.a - 5 + (X.colour == "blue") + rng.logistic(size=501) > 0, "yes", "no")
    order = np.argsort(y, kind="stable")
    return X.iloc[order].reset_index(drop=True), y[order]


def on_one_device_and_two():
    from bayespac import BayesPACClassifier
    from bayespac._runtime import devices
    from models.tempered import tempered

    def outcome(model, large_work):
        devices.LARGE_WORK = large_work
        clf = BayesPACClassifier(model).fit(*make_table())
        return {
            "device": clf.certificate_.sampler.device,
            "means": clf.summary()["mean"].tolist(),
            "sds": clf.summary()["sd"].tolist(),
            "bounds": [claim.bound for claim in clf.certificate_.claims()],
        }

    print(json.dumps([[outcome(model, work) for work in (1e9, 1)] for model in (None, tempered)]))


def launch(task, folder):
    assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en"))] == []
    with socket.socket() as control:
        fcntl.ioctl(control, SET_FLAGS, struct.pack("16sH14x", b"lo", UP_AND_LOOPBACK))
    socket.sethostname("localhost")
    command = [sys.executable, "-m", "tests._runtime.workers", "work", task, folder]
    processes = [subprocess.Popen([*command, str(rank)]) for rank in (0, 1)]
    try:
        statuses = [process.wait(timeout=300) for process in processes]
    finally:
        for process in processes:
            process.kill()
    Path(folder, "statuses.json").write_text(json.dumps(statuses))


def work(task, folder, rank):
    import jax

    rank = int(rank)
    jax.distributed.initialize(
        ADDRESS,
        2,
        rank,
        coordinator_bind_address=ADDRESS,
        cluster_detection_method="deactivate",
        heartbeat_timeout_seconds=10,
    )
    from bayespac import BayesPACClassifier
    from bayespac.inference.sampling import pilot, sampler
    from models.tempered import tempered
    from models.unnormalised import unnormalised

    pilot._USUAL_DRAWS = 0  # every step waits for the other process
    if task == "die" and rank == 1:
        sampler.run = lambda *_: os._exit(9)
    X, y = make_table()
    mine = [slice(150), slice(150, None)][rank]
    clf = BayesPACClassifier().fit(X[mine], y[mine])
    assert clf.verify(X[mine], y[mine])
    assert clf.score(X, y) > 0.7
    clf.save(Path(folder, f"{rank}.nc"))

    BayesPACClassifier(tempered).fit(X[mine], y[mine]).save(Path(folder, f"tempered-{rank}.nc"))

    overlapping = [slice(400), slice(100, None)][rank]
    spoilt = X[mine].assign(a=X.a[mine] * [1, np.inf][rank])
    refusals = []
    for rows, labels, settings in [
        (X, y, {}),
        (X[overlapping], y[overlapping], {}),
        (X[mine].assign(patient=X.index[mine] // 4), y[mine], {"group_column": "patient"}),
        (spoilt, y[mine], {}),
        (X[mine], y[mine], {"model": unnormalised}),
    ]:
        try:
            BayesPACClassifier(**settings).fit(rows, labels)
        except ValueError as error:
            refusals.append(str(error))
    Path(folder, f"{rank}.json").write_text(json.dumps(refusals))


if __name__ == "__main__":
    {"devices": on_one_device_and_two, "launch": launch, "work": work}[sys.argv[1]](*sys.argv[2:])
