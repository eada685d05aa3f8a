"""Local worker processes, which take calls over pipes. They open no port, and end with the driver.

A pool from the standard library would break as a whole when one worker is killed, could not give
each its own GPU before JAX loads, and would run a caller's script again in every worker.
"""

import itertools
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_SERVE = "import sys; sys.path[:] = sys.argv[1:]; import jaxsed.batch.processes as p; p.serve()"


class WorkerLostError(RuntimeError):
    """The process ended with this call unanswered."""


def _messages(stream: Any) -> Iterator[Any]:
    with suppress(EOFError, OSError, ValueError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)


def serve() -> None:
    """A worker's life: a thread for each call, until the driver closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to act on
    answers, writing = os.fdopen(os.dup(1), "wb"), threading.Lock()
    os.dup2(2, 1)  # whatever a library prints stays out of the pipe

    def answer(number: int, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        try:
            reply = pickle.dumps((number, function(*arguments), None))
        except BaseException as error:
            plain = error if isinstance(error, ValueError) else RuntimeError(repr(error))
            reply = pickle.dumps((number, None, plain))
        with writing, suppress(OSError):
            answers.write(reply)
            answers.flush()

    threads = ThreadPoolExecutor(256)  # the driver sets the real limit
    for message in _messages(sys.stdin.buffer):
        threads.submit(answer, *message)
    os._exit(0)


class _Process:
    def __init__(self, environment: dict[str, str]) -> None:
        self._popen: Any = subprocess.Popen(
            [sys.executable, "-c", _SERVE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
        )
        self._calls: dict[int, Future] = {}
        self._numbers, self._lock, self.ended = itertools.count(), threading.Lock(), ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        for number, result, error in _messages(self._popen.stdout):
            call = self._calls.pop(number)
            call.set_exception(error) if error else call.set_result(result)
        self._popen.kill()
        status = self._popen.wait()
        with self._lock:
            self.ended = f"signal {-status}" if status < 0 else f"status {status}"
            for call in self._calls.values():
                call.set_exception(WorkerLostError(self.ended))
            for pipe in (self._popen.stdin, self._popen.stdout):
                with suppress(OSError):
                    pipe.close()

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._lock:
            if self.ended:
                raise WorkerLostError(self.ended)
            self._calls[number := next(self._numbers)] = call = Future()
            with suppress(OSError):  # it has died, and the listener will say so
                self._popen.stdin.write(pickle.dumps((number, function, arguments)))
                self._popen.stdin.flush()
        return call.result()

    def stop(self) -> None:
        self._popen.kill()
        self._listener.join()


class Workers(ThreadPoolExecutor):
    """A process for each environment, started when first needed and again if it dies.

    Each takes up to ``lanes`` calls at a time.
    """

    def __init__(self, environments: list[dict[str, str]], lanes: int = 1) -> None:
        super().__init__(len(environments) * lanes)
        self._environments, self._processes = environments, {}
        self._starting, self._stopped = threading.Lock(), False
        # Every worker gets one call before any gets two, and a running one before a new one.
        self._free: queue.PriorityQueue[tuple[int, int]] = queue.PriorityQueue()
        for place in itertools.product(range(lanes), range(len(environments))):
            self._free.put(place)

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        _, which = place = self._free.get()
        try:
            with self._starting:
                if self._stopped:
                    raise WorkerLostError("the batch's end")
                if which not in self._processes or self._processes[which].ended:
                    self._processes[which] = _Process(self._environments[which])
                process = self._processes[which]
            return process.call(function, arguments)
        finally:
            self._free.put(place)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return super().submit(self._call, fn, args)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Unlike other pools, this abandons the calls under way. Results are whole or absent."""
        super().shutdown(wait=False, cancel_futures=True)
        with self._starting:
            self._stopped = True
            for process in self._processes.values():
                process.stop()
        super().shutdown(wait)
