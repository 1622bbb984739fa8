import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@pytest.fixture
def write(tmp_path):
    """Save text or bytes, exactly as given, under a name in the test's folder."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read():
    """The (source, target) of each pair in a file."""
    from isogloss.corpora.reading import ReadOptions, open_pairs

    return lambda path, **options: [pair[:2] for pair in open_pairs(path, ReadOptions(**options))]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Both services start at a port of ours where nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("ISOGLOSS_OPUS_URL", address)
        monkeypatch.setenv("HF_ENDPOINT", address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield address


@pytest.fixture
def serve():
    """Start a local server and return its address. `answer(request)` gives the status, headers and body."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = answer(self)
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(body)

            do_HEAD = do_GET

            def log_message(self, *arguments):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def both():
    """The languages and pairs that the filter reads in a path, once training has been seen to read the same."""
    from isogloss.corpora.corpus import find_corpora
    from isogloss.corpora.languages import same_language
    from isogloss.corpora.reading import ReadOptions, open_pairs

    def read_both_ways(path, **options):
        file = open_pairs(path, ReadOptions(**options))
        pairs, (source, target) = [pair[:2] for pair in file], file.languages
        found = find_corpora(path, ReadOptions(**options))
        corpora = found.towards(source)
        assert [pair for corpus in corpora for pair in corpus] == pairs
        assert all(same_language(corpus.language, target) for corpus in corpora)
        assert any(same_language(pivot, code) for pivot in found.pivots for code in file.languages)
        return f"{source} {corpora[0].language}", pairs

    return read_both_ways
