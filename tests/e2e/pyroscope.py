"""A receiver on loopback that holds pushes to the default rules of a Pyroscope server.

It is no Pyroscope. `go tool pprof` decodes every profile that it accepts.
"""

import functools
import gzip
import http.server
import json
import re
import ssl
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict, namedtuple

from harness import run

PATH = "/push.v1.PusherService/Push"
MAX_PROFILE_BYTES = 4 << 20
MAX_SAMPLES = 16_000
MAX_DEPTH = 1000
MAX_LABELS = 30
MAX_SERIES = 5000
BYTES_PER_SECOND = 4_000_000
BURST_BYTES = 2_000_000
SECOND = 10**9

# `totals` has each "type/unit", and `listing` is what `pprof -raw` prints.
Profile = namedtuple("Profile", "id labels sample_labels start duration size totals listing")
Request = namedtuple("Request", "time path headers body")
Answer = namedtuple("Answer", "status text headers", defaults=("", {}))
# In the place of an Answer: say nothing until the receiver stops, with or without taking the data.
HANG, TAKE_AND_HANG = object(), object()


class Invalid(Exception):
    pass


def require(condition, rule):
    if not condition:
        raise Invalid(rule)


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields(data):
    """A protobuf message, as a list of values for each field's number."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        require(key & 7 in (0, 2), "wire type")
        if key & 7 == 2:
            require(at + value <= len(data), "message cut short")
            value, at = data[at:at + value], at + value
        found[key >> 3].append(value)
    return found


def check_labels(pairs):
    labels = dict(pairs)
    require(len(pairs) == len(labels) <= MAX_LABELS, "too many labels, or one twice")
    require(re.fullmatch(r"[a-zA-Z_:][\w:]*", labels.get("__name__", ""), re.A), "__name__")
    require(labels.get("service_name"), "service_name")
    for name, value in pairs:
        require(re.fullmatch(r"[a-zA-Z_]\w{0,1023}", name, re.A), "label name")
        require(len(value.encode()) <= 2048, "label value")
    return labels


@functools.cache
def pprof_tool():
    return run("go", "tool", "-n", "pprof").stdout.strip()


@functools.cache
def decode_with_go(packed):
    with tempfile.NamedTemporaryFile() as file:
        file.write(packed)
        file.flush()
        result = run(pprof_tool(), "-symbolize=none", "-raw", file.name, status=None)
    require(result.returncode == 0, result.stderr)
    types, _, rows = result.stdout.partition("Samples:\n")[2].partition("\n")
    types, totals = types.replace("[dflt]", "").split(), Counter()
    for values, stack in re.findall(r"^([ \d]+):([ \d]*)$", rows.partition("Locations\n")[0], re.M):
        require(len(stack.split()) <= MAX_DEPTH, "the server would cut a stack")
        totals.update(dict(zip(types, map(int, values.split()))))
    return totals, result.stdout


def read_profile(pairs, sample):
    packed = sample[1][0]
    plain = gzip.decompress(packed)
    require(len(plain) <= MAX_PROFILE_BYTES, "profile too large")
    message = fields(plain)
    strings = [text.decode() for text in message[6]]
    require(0 < len(message[2]) <= MAX_SAMPLES, "number of samples")
    require(not any("-" in strings[fields(kind)[1][0]] for kind in message[1]), "sample type")
    start, now = message[9][0], time.time_ns()
    require(now - 3600 * SECOND <= start <= now + 600 * SECOND, "outside the ingestion window")
    sample_labels = {
        tuple((strings[label[1][0]], strings[(label[2] or [0])[0]])
              for label in map(fields, fields(each)[3])) for each in message[2]}
    for own in sample_labels:
        check_labels(pairs + list(own))
    return Profile(uuid.UUID(sample[2][0].decode()), dict(pairs), sample_labels, start,
                   message[10][0], len(plain), *decode_with_go(packed))


def read_request(request):
    require(request.headers["Content-Type"] == "application/proto", "content type")
    profiles = []
    for series in map(fields, fields(request.body)[1]):
        pairs = [(label[1][0].decode(), label[2][0].decode()) for label in map(fields, series[1])]
        profiles += [read_profile(pairs, fields(sample)) for sample in series[2]]
    require(profiles, "no profiles")
    return profiles


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        size = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size)) < size:
            return
        with receiver.lock:
            answer = receiver.answer(Request(time.monotonic(), self.path, self.headers, body))
        if answer in (HANG, TAKE_AND_HANG):
            receiver.stopped.wait()
            return
        text = answer.text.encode()
        self.send_response(answer.status)
        kind = "application/proto" if answer.status == 200 else "application/json"
        for name, value in {"Content-Type": kind, "Content-Length": len(text),
                            **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


class Receiver:
    """`script` has the answers to the next requests, and `always` the answer to all the rest."""

    def __init__(self, certificate=None, authorization=None, tenant=None):
        self.certificate, self.authorization, self.tenant = certificate, authorization, tenant
        self.script, self.always = [], None
        self.requests, self.violations, self.repeats = [], [], []
        self.lock = threading.Lock()
        self._kept, self._series = {}, set()
        self._tokens, self._filled = BURST_BYTES, time.monotonic()
        self.port = 0
        self.start()

    def start(self):
        self.stopped = threading.Event()
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.receiver, self._server.handle_error = self, lambda *arguments: None
        self.port = self._server.server_address[1]
        self.url = f"http{'s' if self.certificate else ''}://127.0.0.1:{self.port}"
        if self.certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        assert not self.violations

    @property
    def profiles(self):
        """What a query would see: one profile for each series and millisecond."""
        with self.lock:
            return list(self._kept.values())

    def total(self, name="process_cpu", kind="samples/count"):
        return sum(each.totals[kind] for each in self.profiles if each.labels["__name__"] == name)

    def answer(self, request):
        self.requests.append(request)
        answer = self.script.pop(0) if self.script else self.always
        if answer not in (None, TAKE_AND_HANG):
            return answer
        if not request.path.endswith(PATH):
            return Answer(404)
        if (request.headers["Authorization"] != self.authorization
                or request.headers["X-Scope-OrgID"] != self.tenant):
            return Answer(401, json.dumps({"code": "unauthenticated"}))
        try:
            self._take(read_request(request), request.time)
        except Exception as fault:
            self.violations.append(repr(fault))
            return Answer(400, json.dumps({"code": "invalid_argument", "message": repr(fault)}))
        return answer or Answer(200)

    def _take(self, profiles, now):
        self._tokens = min(BURST_BYTES, self._tokens + (now - self._filled) * BYTES_PER_SECOND)
        self._tokens -= sum(profile.size for profile in profiles)
        self._filled = now
        require(self._tokens >= 0, "rate limit")
        for profile in profiles:
            series = frozenset(profile.labels.items())
            self._series |= {(series, own) for own in profile.sample_labels}
            require(len(self._series) <= MAX_SERIES, "too many series")
            kept = self._kept.setdefault((series, profile.start // 10**6), profile)
            require(kept == profile, "a query would take one profile for a replica of another")
            if kept is not profile:
                self.repeats.append(profile)
        require(len({each.id for each in self._kept.values()}) == len(self._kept), "id used twice")
