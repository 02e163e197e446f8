"""Run inside a namespace, this keeps it alive and makes sockets in it, until its standard input is closed."""

import socket

with socket.socket(fileno=0) as channel:
    channel.send(b"ready")
    while request := channel.recv(100):
        with socket.socket(*map(int, request.split())) as made:
            socket.send_fds(channel, [b"made"], [made.fileno()])
