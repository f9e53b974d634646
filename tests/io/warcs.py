"""WARC files, spelled out byte by byte."""

import gzip

DATE = "2024-05-18T01:58:10Z"


def record(block, kind="response", url="https://example.com/", content_type=None, headers=()):
    content_type = content_type or f"application/http; msgtype={kind}"
    lines = [
        "WARC/1.0",
        f"WARC-Type: {kind}",
        f"WARC-Record-ID: <urn:test:{kind}:{url.strip('<>')}>",
        f"WARC-Date: {DATE}",
        f"WARC-Target-URI: {url}",
        f"Content-Type: {content_type}",
        *headers,
        f"Content-Length: {len(block)}",
    ]
    return "\r\n".join([*lines, "", ""]).encode() + block + b"\r\n\r\n"


def response(body, url="https://example.com/", headers=("Content-Type: text/html",), status="200 OK", warc_headers=()):
    body = body.encode() if isinstance(body, str) else body
    head = "\r\n".join([f"HTTP/1.1 {status}", *headers, "", ""]).encode()
    return record(head + body, url=url, headers=warc_headers)


def request(url="https://example.com/"):
    return record(b"GET / HTTP/1.1\r\nHost: example.com\r\n\r\n", "request", url)


def conversion(text, url="https://example.com/"):
    return record(text.encode() if isinstance(text, str) else text, "conversion", url, "text/plain")


def write_warc(path, records):
    """A .gz file gets a gzip member for each record, as crawlers write them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(gzip.compress, records) if path.suffix == ".gz" else records))
    return path


def article(paragraphs):
    """A page with an article amid the usual clutter."""
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        "<!DOCTYPE html><html><head><title>News</title><script>var tracker = 1;</script></head><body>"
        '<nav><ul><li><a href="/">Home</a></li><li><a href="/about">About us</a></li></ul></nav>'
        f'<main><article>{body}</article></main><footer><a href="/legal">Imprint</a></footer></body></html>'
    )
