"""How every benchmark measures time and memory."""

import threading
import time
import warnings

import psutil


def best_time(call, budget=1.0, most_runs=200, least_runs=1):
    """The best of as many runs as fit in `budget` seconds.

    A first run pays for worker processes and for memory that a virtual machine has never touched.
    """
    times = []
    with warnings.catch_warnings(action="ignore"):
        while len(times) < least_runs or (sum(times) < budget and len(times) < most_runs):
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
            del result
    return min(times)


def peak_memory(call, field="rss"):
    """How far the process's memory rises during `call`, in bytes, sampled every 0.2 ms."""
    process, done = psutil.Process(), threading.Event()

    def used():
        return getattr(process.memory_info(), field)

    samples = [used()]

    def sample():
        while not done.wait(0.0002):
            samples.append(used())

    watcher = threading.Thread(target=sample)
    watcher.start()
    try:
        result = call()
        samples.append(used())
        del result
    finally:
        done.set()
        watcher.join()
    return max(samples) - samples[0]


def show_time(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def show_ratio(ratio):
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x"
