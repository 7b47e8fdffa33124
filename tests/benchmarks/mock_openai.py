"""A chat-completions server that costs next to nothing: it shouts the prompt back.

Usage: mock_openai.py LATENCY_SECONDS. It listens on loopback, and prints its base URL.
"""

import asyncio
import json
import re
import sys

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"


class Connection(asyncio.Protocol):
    def __init__(self, latency):
        self.latency, self.buffer = latency, b""

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.buffer += data
        head, ended, body = self.buffer.partition(b"\r\n\r\n")
        if not ended or len(body) < int(LENGTH.search(head)[1]):
            return
        self.buffer = b""
        reply = json.dumps(completion(json.loads(body))).encode()
        send = self.transport.write
        asyncio.get_running_loop().call_later(self.latency, send, HEAD % len(reply) + reply)


def completion(request):
    prompt = request["messages"][-1]["content"]
    tokens = len(prompt.split())
    message = {"role": "assistant", "content": prompt.upper()}
    return {
        "id": "mock",
        "created": 1,
        "object": "chat.completion",
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": tokens, "total_tokens": 2 * tokens},
    }


async def serve(latency):
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(latency), "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
