"""What the libmilter engine needs and pymilter does not offer. Nothing here knows of mail."""

import ctypes
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import milter

_MOST_THREAD_KEYS = 1024  # PTHREAD_KEYS_MAX


class BorrowedListener:
    """libmilter insists on opening its own socket, so ours takes the place of that one.

    Create it after `milter.register`, while no other thread opens files.
    """

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._never_ready = os.eventfd(0)
        with tempfile.TemporaryDirectory() as folder:
            # libmilter drops connections of any other family than its own socket's.
            if listener.family == socket.AF_UNIX:
                milter.setconn(f"unix:{folder}/milter")
            else:
                family = "inet" if listener.family == socket.AF_INET else "inet6"
                milter.setconn(f"{family}:0@[{listener.getsockname()[0]}]")
            self._descriptor = os.dup(self._never_ready)  # The lowest free one, which it will get.
            os.close(self._descriptor)
            milter.opensocket(False)
        self.take_back()

    def lend(self) -> None:
        os.dup2(self._listener.fileno(), self._descriptor)

    def take_back(self) -> None:
        """`milter.stop` would end the connections too, and take five seconds."""
        os.dup2(self._never_ready, self._descriptor)


def allow_packets_of(size: int) -> None:
    """Otherwise a header field of over 64 KB drops the connection, and so skips the filter."""
    ctypes.CDLL(milter.__file__).smfi_setmaxdatasize(ctypes.c_size_t(size))


def thread_unbinder() -> Callable[[], object]:
    """Returns what a connection's first callback must call, to stop a write to freed memory.

    pymilter makes a thread state for each connection, and Python notes it in the thread that made
    it. libmilter may end the connection in another thread, which leaves that note dangling. Since
    3.12, Python writes through it when the first thread next starts a connection. So we erase it.
    """
    if sys.version_info >= (3, 12):
        python, libc = ctypes.pythonapi, ctypes.PyDLL(None)
        python.PyGILState_GetThisThreadState.restype = ctypes.c_void_p
        libc.pthread_getspecific.restype = ctypes.c_void_p
        own_state = python.PyGILState_GetThisThreadState()
        for key in range(_MOST_THREAD_KEYS):  # Python does not tell which key holds the note.
            if libc.pthread_getspecific(key) == own_state:
                return partial(libc.pthread_setspecific, key, None)
    return lambda: None
