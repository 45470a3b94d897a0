"""Network cameras, played by servers on the loopback interface."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import av
import cv2
import numpy as np
import pytest

from actrec_ros.core.errors import ErrorCode, InputError
from actrec_ros.io.video.live_camera import open_live_camera
from test.io.video.clips import encode_clip, generate_images, read_index

IMAGES = generate_images(12)


@contextmanager
def serve(handler_class):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler_class) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def make_http_handler(content_type, body):
    class HttpCamera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

    return HttpCamera


def make_rtsp_handler(packets):
    """Return a server that sends H.264 `packets` at 10 fps, with RTP interleaved in TCP."""
    description = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"

    class RtspCamera(socketserver.StreamRequestHandler):
        def handle(self):
            method = None
            while method != "PLAY":
                lines = list(iter(lambda: self.rfile.readline().decode().strip(), ""))
                method = lines[0].split()[0]
                body = description if method == "DESCRIBE" else ""
                echoed = [line for line in lines if line.startswith(("CSeq", "Transport"))]
                headers = ["RTSP/1.0 200 OK", *echoed, "Session: 1", f"Content-Length: {len(body)}"]
                self.wfile.write("\r\n".join([*headers, "", body]).encode())
            units = [
                (round(time * 90_000), unit.rstrip(b"\0"))
                for time, packet in packets
                for unit in packet.split(b"\0\0\1")[1:]
            ]
            for sequence, (timestamp, unit) in enumerate(units):
                rtp = struct.pack(">BBHII", 0x80, 96, sequence, 1000 + timestamp, 1) + unit
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)

    return RtspCamera


def read_until_stopped(address):
    """Return the times and indices of the images that a camera sends before it disconnects."""
    images = []
    with pytest.raises(InputError, match="stopped sending") as raised:
        for image in open_live_camera(address):
            images.append(image)
    assert raised.value.code is ErrorCode.INPUT_TIMEOUT
    return [image.time for image in images], [read_index(image.decode()) for image in images]


def test_an_mjpeg_camera_over_http():
    jpegs = [cv2.imencode(".jpg", image)[1].tobytes() for image in IMAGES]
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    body = b"".join(part % (len(jpeg), jpeg) for jpeg in jpegs)
    with serve(make_http_handler("multipart/x-mixed-replace; boundary=frame", body)) as host:
        times, indices = read_until_stopped(f"http://{host}/video")
    assert indices[0] == 0 and len(indices) >= 3 and indices == sorted(set(indices))
    assert (np.diff(times) > 0).all()


def test_an_h264_camera_over_rtsp(tmp_path):
    with av.open(str(encode_clip(tmp_path / "clip.ts", IMAGES))) as container:
        packets = [
            (packet.pts / 90_000, bytes(packet)) for packet in container.demux() if packet.size
        ]
    with serve(make_rtsp_handler(packets)) as host:
        times, indices = read_until_stopped(f"rtsp://{host}/stream")
    assert len(indices) >= 5 and indices == sorted(set(indices))
    assert np.diff(times[1:]) == pytest.approx(np.diff(indices[1:]) / 10, abs=0.01)


def test_a_file_over_http_ends_without_an_error(tmp_path):
    path = encode_clip(tmp_path / "clip.mp4", IMAGES, movflags="+faststart")
    with serve(make_http_handler("video/mp4", path.read_bytes())) as host:
        images = list(open_live_camera(f"http://{host}/clip.mp4"))
    assert [read_index(image.decode()) for image in images] == list(range(12))


def test_an_error_names_the_address_without_its_secrets():
    with socket.socket() as reserved:  # bound but not listening, so it refuses connections
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        for scheme in ("http", "rtsp", "ftp"):
            with pytest.raises(InputError, match=f"{scheme}://{host}/video") as raised:
                open_live_camera(f"{scheme}://ann:secret@{host}/video?token=secret")
            assert "secret" not in str(raised.value)
