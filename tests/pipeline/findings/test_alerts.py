"""The log of alerts, over days of synthetic reviews."""

import datetime as dt
import json
import shlex
import shutil
import socketserver
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.helpers import documented, reviews
from tests.publisher import Publisher
from wmil.settings import TopicSettings

SLIME, A_DAY = {"slime": TopicSettings(phrases=("slime",))}, 100
FILTHY = "The room was filthy with slime."
PIGEONS = [
    "Horrible pigeons nest on the balcony.",
    "Awful pigeons keep cooing.",
    "Disgusting pigeons leave droppings everywhere.",
]


def day(number):
    return dt.date(2025, 1, 1) + dt.timedelta(number)


class Days:
    """Publishes days of reviews, and looks for alerts as a schedule would."""

    def __init__(self, publisher, cli):
        self.publisher, self.cli, self.config = publisher, cli, publisher.project.config

    def publish(self, numbers, count=0, texts=(FILTHY,)):
        """The first `count` reviews of each day get one of the texts."""
        rows = [
            row
            | {
                "posted": day(number),
                "text": f"{row['text']} {texts[at % len(texts)] * (at < count)}",
            }
            for number in numbers
            for at, row in enumerate(reviews(A_DAY, seed=number))
        ]
        self.publisher.publish(day(numbers[-1]).isoformat(), rows, topics=SLIME)

    def waiting(self):
        return json.loads(self.cli("alerts", self.config, "--json").out)

    def is_new(self):
        changes = json.loads(self.cli("drivers", self.config, "--json").out)["changes"]
        return any(change["is_new"] for change in changes if change["topic"] == "slime")


@pytest.fixture
def days(finished, project, cli):
    days = Days(Publisher.with_model_of(finished, project), cli)
    days.publish(range(100, 120))
    assert days.waiting() == []
    return days


def slime(alerts):
    return [alert for alert in alerts if alert["topic"] == "slime"]


def test_an_alert_waits_through_later_runs_and_failed_senders_until_it_is_delivered(
    days, cli, ask, tmp_path
):
    days.publish([120], 30)
    assert days.is_new()
    (alert,) = slime(days.waiting())
    assert (alert["kind"], alert["since"], alert["reviews"]) == ("rise", str(day(120)), 30)
    assert alert["quotes"][0]["text"] == FILTHY and days.is_new()

    days.publish([121], 30)
    assert "no alert is marked" in cli("alerts", days.config, "--send=exit 7", status=1).err
    assert slime(days.waiting()) == [alert] and not days.is_new()
    cli("alerts", days.config, "--send= ", status=2)
    cli("alerts", days.config, f"--send=cat > {shlex.quote(str(tmp_path / 'sent'))}")
    assert alert in json.loads((tmp_path / "sent").read_text()) and days.waiting() == []

    days.publish([122], 30)
    days.publish([123], 100)
    (outbreak,) = slime(days.waiting())
    logged = ask(days.publisher.project, "SELECT alert_id FROM alerts WHERE topic = 'slime'")
    assert logged == [(alert["alert_id"],), (outbreak["alert_id"],)]


def test_a_backfill_raises_no_alert_about_the_past(finished, project, cli):
    days = Days(Publisher.with_model_of(finished, project), cli)
    days.publish(range(100, 120), 20)
    assert days.waiting() == []
    days.publish(range(80, 100))
    assert days.waiting() == []
    days.publish([120], 20)
    assert days.waiting() == []
    assert json.loads(cli("drivers", project.config, "--json").out)["changes"]


def test_a_new_matter_is_raised_once_with_a_block_to_paste_and_its_quotes_can_be_erased(days, cli):
    for number in (120, 121, 122):
        days.publish([number], 12, PIGEONS)
        (alert,) = (own for own in days.waiting() if own["kind"] == "emerging")
    assert (alert["topic"], alert["since"]) == (None, str(day(120))) and "pigeons" in alert["name"]
    (block,) = tomllib.loads(alert["codebook"])["topics"].values()
    assert set(TopicSettings(**block).examples) <= set(PIGEONS)
    assert alert["codebook"] in cli("alerts", days.config).out

    erased = alert["quotes"][0]["review_id"]
    cli("forget", days.config, "--id", erased)
    (after,) = (own for own in days.waiting() if own["kind"] == "emerging")
    assert (after["alert_id"], after["quotes"]) == (alert["alert_id"], alert["quotes"][1:])
    assert "pigeons" not in after["name"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on the PATH")
def test_the_documented_webhook(days, cli, monkeypatch):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if len(received) == 1 else 200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("WEBHOOK", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        command = shlex.split(documented("findings.md", "sh")[0])[-1]
        days.publish([120], 30)
        for status in (1, 0):
            cli("alerts", days.config, "--send", command, status=status)
        server.shutdown()
    assert slime(received[0]) and received[0] == received[1] and days.waiting() == []


def test_the_documented_mail(days, cli, tmp_path, monkeypatch):
    received = []

    class Smtp(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.lower().startswith(b"data"):
                    self.wfile.write(b"354 go on\r\n")
                    received.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.wfile.write(
                    b"221 bye\r\n" if line.lower().startswith(b"quit") else b"250 ok\r\n"
                )

    (tmp_path / "mail.py").write_text(*documented("findings.md", "python"))
    days.publish([120], 30)
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setenv("SMTP_SERVER", f"127.0.0.1:{server.server_address[1]}")
        cli(
            "alerts", days.config, "--send", shlex.join([sys.executable, str(tmp_path / "mail.py")])
        )
    assert b"Rise: slime" in received[0] and days.waiting() == []
