"""A process of tests/programs/many_commands.c, which runs one command after another."""

import os
import select
import socket


class Resident:
    def __init__(self, start):
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            self.process = start(theirs.fileno(), pass_fds=[theirs.fileno()])

    def run(self, folder, arguments, seconds):
        """Gives the status, stdout and stderr. If the command ends the process, the status is that of the process."""
        words = [os.path.abspath(folder), *map(str, arguments)]
        self.socket.send(b"".join(os.fsencode(word) + b"\0" for word in words))
        texts = {self.process.stdout: bytearray(), self.process.stderr: bytearray()}
        pipes = list(texts)
        # All that the command wrote is in the pipes before its status is sent.
        while (ready := select.select([*pipes, self.socket], [], [], seconds)[0]) != [self.socket]:
            if not ready:
                self.process.kill()
                raise TimeoutError(words)
            for pipe in set(ready) & set(pipes):
                if piece := os.read(pipe.fileno(), 2**16):
                    texts[pipe] += piece
                else:
                    pipes.remove(pipe)
        status = self.socket.recv(1)
        return status[0] if status else self.process.wait(), *map(bytes, texts.values())

    def release(self):
        """Lets the process end, and gives it."""
        self.socket.close()
        return self.process
