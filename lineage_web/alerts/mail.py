"""E-mail over SMTP, as plain text. Only the operator's file supplies addresses."""

import re
import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from graph.incidents.results import Happening
from ingest.common.config import BadConfig, Secret
from lineage_web.alerts.destination import TIMEOUT_SECONDS, Destination, Undelivered
from lineage_web.alerts.message import Message, one_line

LONGEST_SUBJECT = 200
_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_ADDRESS = re.compile(r"[\w.+'=-]+@[\w.-]+", re.ASCII)
_REFUSED = {
    smtplib.SMTPAuthenticationError: "the login",
    smtplib.SMTPSenderRefused: "the sender",
    smtplib.SMTPDataError: "the message",
}


class Mail(Destination, frozen=True, kw_only=True, tag="email"):
    host: Annotated[str, Meta(min_length=1)]
    sender: str = field(name="from")
    to: tuple[str, ...] | str
    security: Literal["starttls", "tls", "none"] = "starttls"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str = ""
    password: Secret | None = None

    def __post_init__(self) -> None:
        if not self.recipients or not all(map(_ADDRESS.fullmatch, [self.sender, *self.recipients])):
            raise ValueError("from and to take bare addresses, such as data@example.com")
        if bool(self.username) != bool(self.password):
            raise ValueError("username and password go together")
        if self.password and self.security == "none":
            raise ValueError("a password is only sent with security: starttls or tls")

    @property
    def recipients(self) -> list[str]:
        return [each.strip() for each in (self.to.split(",") if isinstance(self.to, str) else self.to)]

    def check(self) -> None:
        if self.password and not (self.username + self.password.reveal()).isascii():
            raise BadConfig("the username and password must be ASCII")

    def send(self, message: Message) -> str:
        self.check()
        try:
            with closing(self._connect()) as server:
                if self.security == "starttls":
                    server.starttls(context=ssl.create_default_context())
                if self.password:
                    server.login(self.username, self.password.reveal())
                refused = server.send_message(self._letter(message), self.sender, self.recipients)
                # The server has accepted the message, so a failed QUIT must not cause it to be sent again.
                with suppress(OSError):
                    server.quit()
        except OSError as error:
            raise _failure(error) from None
        return _refusals(refused)

    def _connect(self) -> smtplib.SMTP:
        port = self.port or _PORTS[self.security]
        if self.security == "tls":
            context = ssl.create_default_context()
            return smtplib.SMTP_SSL(self.host, port, self._domain, timeout=TIMEOUT_SECONDS, context=context)
        return smtplib.SMTP(self.host, port, self._domain, timeout=TIMEOUT_SECONDS)

    @property
    def _domain(self) -> str:
        return self.sender.partition("@")[2]

    def _letter(self, message: Message) -> EmailMessage:
        letter = EmailMessage(SMTP.clone(cte_type="7bit"))
        # "=?" begins an encoded word, which could spell a line break.
        letter["Subject"] = one_line(f"[Walkback] {message.headline}", LONGEST_SUBJECT).replace("=?", "= ?")
        letter["From"] = f"Walkback <{self.sender}>"
        letter["To"] = ", ".join(self.recipients)
        letter["Date"] = format_datetime(message.at)
        letter["Auto-Submitted"] = "auto-generated"
        first = f"<{message.key}@walkback>"
        if message.event == Happening.OPENED:
            letter["Message-ID"] = first
        else:
            letter["Message-ID"] = f"<{message.id}@walkback>"
            letter["In-Reply-To"] = letter["References"] = first
        links = [f"{text}: {link}" for text, link in message.links.items()]
        letter.set_content("\n".join([message.headline, "", *message.lines, "", *links]))
        return letter


def _failure(error: OSError) -> Undelivered:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        codes = [code for code, _ in error.recipients.values()]
        return Undelivered(_refusals(error.recipients), permanent=min(codes) >= 500)
    if isinstance(error, smtplib.SMTPResponseException):
        what = _REFUSED.get(type(error), "the connection")
        return Undelivered(f"SMTP {error.smtp_code}: it refused {what}", permanent=error.smtp_code >= 500)
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return Undelivered("the server does not offer STARTTLS, or a login", permanent=True)
    if isinstance(error, ssl.SSLError):
        return Undelivered("TLS failed, or its certificate is not trusted")
    return Undelivered("the connection failed")


def _refusals(recipients: dict[str, tuple[int, bytes]]) -> str:
    return "; ".join(f"SMTP {code}: it refused {address}" for address, (code, _) in recipients.items())
