"""A read-only FUSE file system that serves everyone but sonde, whose requests it never answers.

A request that the server has read cannot be interrupted, even by SIGKILL.
"""

import contextlib
import ctypes
import errno
import os
import select
import stat
import struct
import threading
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, FLUSH = 1, 2, 3, 14, 15, 17, 18, 25
INIT, INTERRUPT, BATCH_FORGET = 26, 36, 42
REQUEST = struct.Struct("<IIQQIII4x")
ROOT_NODE = 1
KEEP_CACHE = 2
MNT_DETACH = 2
LIBC = ctypes.CDLL(None, use_errno=True)


class Server(threading.Thread):
    def __init__(self, files, stalled):
        super().__init__()
        self.device = os.open("/dev/fuse", os.O_RDWR)
        self.nodes = {name.encode(): node for node, name in enumerate(files, ROOT_NODE + 1)}
        self.contents = dict(enumerate(files.values(), ROOT_NODE + 1))
        self.stalled = stalled
        self.stuck = []  # the pids of the unanswered requests
        self.stopping = False

    def attributes(self, node):
        mode = (stat.S_IFDIR if node == ROOT_NODE else stat.S_IFREG) | 0o555
        size = len(self.contents.get(node, b""))
        return struct.pack("<QQ44xII20x", node, size, mode, 1)

    def answer(self, opcode, node, body):
        """Bytes, or an errno. No attribute or name may be cached."""
        if opcode == INIT:
            return struct.pack("<IIIIHHI40x", 7, 31, 1 << 17, 0, 0, 0, 4096)
        if opcode == LOOKUP:
            found = self.nodes.get(body.rstrip(b"\0"))
            return struct.pack("<Q32x", found) + self.attributes(found) if found else errno.ENOENT
        if opcode == READ:
            offset, size = struct.unpack_from("<8xQI", body)
            return self.contents[node][offset:offset + size]
        return {GETATTR: bytes(16) + self.attributes(node), OPEN: struct.pack("<8xI4x", KEEP_CACHE),
                STATFS: bytes(80), FLUSH: b"", RELEASE: b""}.get(opcode, errno.ENOSYS)

    def serve_one(self):
        request = os.read(self.device, 1 << 17)
        _, opcode, unique, node, _, _, pid = REQUEST.unpack_from(request)
        if opcode in (FORGET, BATCH_FORGET, INTERRUPT):
            return
        if opcode in self.stalled and is_sonde(pid):
            self.stuck.append(pid)
            return
        answer = self.answer(opcode, node, request[REQUEST.size:])
        error, body = (-answer, b"") if isinstance(answer, int) else (0, answer)
        os.write(self.device, struct.pack("<IiQ", 16 + len(body), error, unique) + body)

    def run(self):
        while not self.stopping:
            if select.select([self.device], [], [], 0.1)[0]:
                self.serve_one()


def is_sonde(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text() == "sonde\n"
    return False


@contextlib.contextmanager
def mounted(directory, files, stalled):
    """Serves {name: bytes}, and stalls the given opcodes."""
    server = Server(files, stalled)
    options = f"fd={server.device},rootmode=40000,user_id=0,group_id=0"
    os.mkdir(directory)
    if LIBC.mount(b"stalling", os.fsencode(directory), b"fuse", 0, options.encode()):
        raise OSError(ctypes.get_errno(), "cannot mount FUSE")
    server.start()
    try:
        yield server
    finally:
        server.stopping = True
        server.join()
        os.close(server.device)
        LIBC.umount2(os.fsencode(directory), MNT_DETACH)
