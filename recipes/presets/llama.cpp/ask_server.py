"""Usage: ask_server.py PROMPT SERVER [ARGUMENT...]

Starts llama-server on a loopback port and prints the four tokens that it generates for the prompt.
"""

import json
import socket
import subprocess
import sys
import time
from http import HTTPStatus
from http.client import HTTPConnection

LOOPBACK = "127.0.0.1"


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def complete(port: int, prompt: str) -> str | None:
    """None while the server is still starting."""
    connection = HTTPConnection(LOOPBACK, port)
    try:
        connection.request(
            "POST", "/completion", json.dumps({"prompt": prompt, "n_predict": 4, "temperature": 0})
        )
        response = connection.getresponse()
    except ConnectionError:
        return None
    if response.status == HTTPStatus.SERVICE_UNAVAILABLE:
        return None
    if response.status != HTTPStatus.OK:
        sys.exit(f"the server answered {response.status}: {response.read()!r}")
    return str(json.load(response)["content"])


def main(prompt: str, *command: str) -> None:
    port = free_port()
    with subprocess.Popen([*command, "--host", LOOPBACK, "--port", str(port)]) as server:
        try:
            while (answer := complete(port, prompt)) is None:
                if server.poll() is not None:
                    sys.exit(f"the server exited with status {server.returncode}")
                time.sleep(0.01)
        finally:
            server.kill()
    print(f"\nanswer: {answer}")


if __name__ == "__main__":
    main(*sys.argv[1:])
