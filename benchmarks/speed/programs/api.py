"""api.py ANSWERS DELAY: a loopback API that prints its port. Replies are made ahead, to be cheap."""

import asyncio
import json
import re
import sys
from pathlib import Path

# A question that ends so has the answer that it had before.
EDIT = " Be brief."
CHAT = {
    "model": "instant",
    "choices": [{"message": {"content": "The segment reported $410 million [1]."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 900, "completion_tokens": 12},
}


def reply(value: object) -> bytes:
    body = json.dumps(value).encode()
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (
        len(body),
        body,
    )


async def serve(answers: Path, delay: float) -> None:
    with answers.open() as lines:
        replies = {
            row["question"]: reply({"answer": row["answer"], "citations": row["citations"]})
            for row in map(json.loads, lines)
        }
    chat = reply(CHAT)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                request = json.loads(await reader.readexactly(int(length[1])))
                if delay:
                    await asyncio.sleep(delay)
                writer.write(
                    chat if "messages" in request else replies[request["question"].removesuffix(EDIT)]
                )
        except asyncio.IncompleteReadError:
            pass  # The client has closed its connection.
        finally:
            writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(serve(Path(sys.argv[1]), float(sys.argv[2])))
