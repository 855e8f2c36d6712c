"""A proxy in front of Spark Connect that can hold a statement up, and drop every connection."""

import contextlib
import select
import socket
import ssl
import subprocess
import threading
import time

from pyspark import SparkContext

HOG = "hog"


def make_certificate():
    """A certificate for localhost in `server.pem`, from the authority in `authority.pem`."""
    common = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    authority = ["-subj", "/CN=test", "-keyout", "authority.key", "-out", "authority.pem"]
    server = ["-subj", "/CN=localhost", "-keyout", "server.key", "-out", "server.pem"]
    server += ["-CA", "authority.pem", "-CAkey", "authority.key"]
    server += ["-addext", "subjectAltName=DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    for arguments in [authority, server]:
        subprocess.run(common + arguments, check=True, capture_output=True)


def wait_for_jobs(count):
    """Returns once Spark has exactly this many jobs that have not ended."""
    tracker = SparkContext.getOrCreate().statusTracker()
    deadline = time.time() + 300
    while len(tracker.getActiveJobsIds()) != count:
        if time.time() > deadline:
            raise TimeoutError(f"Spark has the jobs {tracker.getActiveJobsIds()}")
        time.sleep(0.02)


class Proxy:
    def __init__(self, session, target, tls=False):
        self.session, self.target, self.tls = session, target, None
        if tls:
            make_certificate()
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain("server.pem", "server.key")
            self.tls.set_alpn_protocols(["h2"])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = []
        self.before("no statement", None)
        threading.Thread(target=self.serve, daemon=True).start()

    def before(self, text, action):
        """Calls `action` just before Spark first gets this text, and counts how often it does."""
        self.text, self.action, self.seen = text.encode(), action, 0
        self.acted = threading.Event()

    def hold(self, text):
        """The first statement with this text will start, and find no core until `release`."""
        self.before(text, self.take_every_core)

    def wait_until_held(self):
        if not self.acted.wait(300):
            raise TimeoutError(f"Spark was never sent {self.text}")
        wait_for_jobs(2)

    def release(self):
        self.session.sparkContext.cancelJobGroup(HOG)

    def drop(self):
        for connection in self.sockets:
            close(connection)

    def take_every_core(self):
        def sleep():
            self.session.sparkContext.setJobGroup(HOG, HOG, interruptOnCancel=True)
            rows = self.session.range(0, 2, 1, 2)
            try:
                rows.selectExpr("java_method('java.lang.Thread', 'sleep', 600000L)").collect()
            except Exception:  # noqa: BLE001 - it always ends by being cancelled
                return

        wait_for_jobs(0)
        threading.Thread(target=sleep, daemon=True).start()
        wait_for_jobs(1)

    def serve(self):
        while True:
            client = self.listener.accept()[0]
            try:
                client = self.tls.wrap_socket(client, server_side=True) if self.tls else client
            except OSError:
                continue
            server = socket.create_connection(("127.0.0.1", self.target))
            self.sockets += [client, server]
            threading.Thread(target=self.relay, args=(client, server), daemon=True).start()

    def relay(self, client, server):
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 16)
                if not data:
                    break
                if source is client and self.text in data:
                    self.seen += 1
                    if self.seen == 1:
                        self.action()
                        self.acted.set()
                (server if source is client else client).sendall(data)
        except OSError:
            pass
        close(client)
        close(server)


def close(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
