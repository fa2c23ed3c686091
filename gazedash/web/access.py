"""Access control: Host and Origin checks, the token, and security headers."""

import hashlib
import ipaddress
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Response, redirect, request
from werkzeug.wrappers import Response as BaseResponse

HEALTH_PATH = "/health"


@dataclass(frozen=True)
class Access:
    """The defaults suit a server on 127.0.0.1: this machine only, with no token."""

    public: bool = False  # whether other machines are served
    token: str | None = None  # required of every request: a proxied one can look local
    writable: bool = True
    hosts: tuple[str, ...] = ()  # additional host names of the server

    @property
    def is_shared(self) -> bool:
        """Whether viewers may be others than the owner, who must not see local paths."""
        return self.public or self.token is not None


def generate_token() -> str:
    return secrets.token_urlsafe(24)


def build_token_query(token: str | None) -> str:
    """Return the query string, with its "?", that authenticates a link."""
    return f"?{urlencode({'token': token})}" if token else ""


def is_loopback(host: str) -> bool:
    address = _parse_address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def add_access_checks(server: Flask, access: Access, script_hashes: list[str]) -> None:
    """Check every request against `access`, and forbid pages to contact other hosts."""
    policy = (
        f"default-src 'self'; script-src 'self' {' '.join(script_hashes)}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "frame-ancestors 'none'; form-action 'self'; base-uri 'none'"
    )

    def check_request() -> BaseResponse | None:
        if request.path == HEALTH_PATH:
            return Response("ok", mimetype="text/plain")
        if not _is_trusted_host(urlsplit(f"//{request.host}").hostname or "", access):
            return make_error_response(400, "This host name is not allowed. See --allow-host.")
        if _is_cross_site_request():
            return make_error_response(403, "Requests from other websites are refused.")
        return None if access.token is None else _check_token(access.token)

    # Ahead of Dash's own hooks, so that a rejected request reaches none of them.
    server.before_request_funcs.setdefault(None, []).insert(0, check_request)

    @server.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        return response


def make_error_response(status: int, message: str) -> Response:
    return Response(message, status, mimetype="text/plain")


def _parse_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_trusted_host(host: str, access: Access) -> bool:
    """Any other host name may be a DNS rebinding attack."""
    if is_loopback(host) or host in (name.lower() for name in access.hosts):
        return True
    is_address = _parse_address(host) is not None
    return access.public and (is_address or host == socket.gethostname().lower())


def _is_cross_site_request() -> bool:
    origin = request.headers.get("Origin")
    if origin is not None:
        return origin.partition("://")[2] != request.host
    # A link on another site may open the dashboard, but no other site may embed its data.
    is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return is_foreign and request.headers.get("Sec-Fetch-Dest") != "document"


def _hash_token(token: str) -> str:
    """Return a digest that is a valid cookie value, whatever characters `token` has."""
    return hashlib.sha256(token.encode()).hexdigest()


def _check_token(token: str) -> BaseResponse | None:
    # Cookies ignore ports, so two servers on one machine need two cookie names.
    cookie_name = f"gazedash-{request.host.rpartition(':')[2].strip(']')}"
    link_token, expected = request.args.get("token"), _hash_token(token)
    actual = request.cookies.get(cookie_name, "") if link_token is None else _hash_token(link_token)
    if not secrets.compare_digest(actual.encode(), expected.encode()):
        message = "Open the link, with its token, that the server printed at its start."
        return make_error_response(401, message)
    if link_token is None:
        return None
    # Removes the token from the address bar, where a projector or a copied link would show it.
    parameters = [pair for pair in request.args.items(multi=True) if pair[0] != "token"]
    response = redirect(f"./{quote(request.path.rpartition('/')[2])}?{urlencode(parameters)}")
    response.set_cookie(
        cookie_name, expected, httponly=True, samesite="Lax", secure=request.is_secure
    )
    return response
