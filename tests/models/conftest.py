from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.checkpoints import HATEXPLAIN, TOXIC, build_checkpoint, build_nli
from tests.models.loopback_llm import KEY, LoopbackLlm


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny models spend their time waiting for threads, above all beside other test workers."""
    import torch
    from threadpoolctl import threadpool_limits

    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return build_checkpoint(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    return build_checkpoint(tmp_path_factory.mktemp("classifier"), HATEXPLAIN, old_files=True)


@pytest.fixture(scope="session")
def toxic(tmp_path_factory):
    return build_checkpoint(tmp_path_factory.mktemp("toxic"), TOXIC, multi_label=True)


@pytest.fixture(scope="session")
def nli(tmp_path_factory):
    return build_nli(tmp_path_factory.mktemp("nli"))


@pytest.fixture
def llm(monkeypatch, tmp_path):
    """A loopback server for `api:` raters."""
    # It speaks plain HTTP, and each client would read all of the system's certificates.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    with LoopbackLlm() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server


@pytest.fixture
def encoded(monkeypatch):
    """The texts that models have read. With `encoded.limit` set, Ctrl-C comes after so many."""
    from hsadjudicate.inference import outputs
    from hsadjudicate.models import engine

    class Encoded(list):
        limit = None

    def counting(self, texts, real=engine.Engine.run):
        for output in real(self, texts):
            if seen.limit is not None and len(seen) >= seen.limit:
                seen.limit = None
                raise KeyboardInterrupt
            seen.extend(output.texts)
            yield output

    seen = Encoded()
    monkeypatch.setattr(engine.Engine, "run", counting)
    monkeypatch.setattr(engine, "CPU_BATCH_TOKENS", 100)
    monkeypatch.setattr(outputs, "HAND_OVER_SECONDS", 0)
    return seen


@pytest.fixture
def server():
    """A loopback web server. It answers `server.status` and `server.body` to every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            httpd.requests.append(self.path)
            self.send_response(httpd.status)
            self.send_header("Content-Length", str(len(httpd.body)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(httpd.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.requests, httpd.status, httpd.body = [], 200, b""
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def point_at_hub(monkeypatch, tmp_path):
    """Give it a loopback server's address. The download cache starts empty."""
    from huggingface_hub import constants, hf_api
    from transformers.utils import hub

    def point(url):
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        # These two clients read the address when they were made.
        for client in (hf_api.api, hub.hf_api()):
            monkeypatch.setattr(client, "endpoint", url)

    return point
