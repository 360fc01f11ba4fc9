"""Messages between the grader and its processes: one line each, with a kind and some JSON. Nothing is pickled."""

import json
from contextlib import suppress
from typing import IO, Any, NamedTuple

MAX_BYTES = 50 * 10**6


class Message(NamedTuple):
    kind: str
    text: bytes  # left as it came, so that the grader can pass it on without parsing it

    @classmethod
    def of(cls, kind: str, content: Any) -> "Message":
        text = json.dumps(content).encode()
        if len(text) > MAX_BYTES:
            raise ValueError(f"arguments or a result take more than {MAX_BYTES // 10**6} MB")
        return cls(kind, text)

    @property
    def content(self) -> Any:
        return json.loads(self.text)


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self.incoming, self.outgoing = incoming, outgoing

    def send(self, message: Message) -> None:
        self.outgoing.write(b"%s %s\n" % (message.kind.encode(), message.text))
        self.outgoing.flush()

    def receive(self) -> Message:
        line = self.incoming.readline(MAX_BYTES + 100)  # with room for the kind
        if not line.endswith(b"\n"):
            raise EOFError("the other process has ended, or sent too much")
        kind, _, text = line[:-1].partition(b" ")
        return Message(kind.decode(), text)

    def ask(self, kind: str, content: Any) -> Message:
        self.send(Message.of(kind, content))
        return self.receive()

    def close(self) -> None:
        self.incoming.close()
        with suppress(OSError):  # the other end may have gone with a message half sent
            self.outgoing.close()
