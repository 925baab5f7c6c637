"""Stand-ins for Semantic Scholar and arXiv on loopback, with made-up papers."""

from urllib.parse import parse_qsl, urlsplit

from tests.support.scripted import Raw
from tests.support.server import Server

ARXIV_ID = "2401.00010"
_FEED = '<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>'
_ENTRY = f"""<entry><id>http://arxiv.org/abs/{ARXIV_ID}v2</id><published>2024-01-02T00:00:00Z</published>
<title>Carrying
  digits &amp; more</title><summary>Models drop carries.</summary><author><name>A. Åberg</name></author></entry>"""


def pdf(text):
    """A one-page PDF that shows `text`."""
    stream = f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF".encode()


class Library(Server):
    """Papers 1 to 250, of which the odd ones have a PDF. `overrides` maps a path to a (status, body)."""

    def __init__(self):
        super().__init__()
        self.requests = []  # (path, query, headers)
        self.overrides = {}
        self.otherwise = self._route
        self.settings = {"WORKBENCH_S2_URL": f"{self.url}/graph/v1", "WORKBENCH_ARXIV_URL": self.url}

    def _route(self, handler):
        parts = urlsplit(handler.path)
        query = dict(parse_qsl(parts.query))
        self.requests.append((parts.path, query, handler.headers))
        return Raw(*(self.overrides.get(parts.path) or self._usual(parts.path, query)))

    def _usual(self, path, query):
        if path == "/graph/v1/paper/search":
            start, limit = int(query["offset"]), int(query["limit"])
            if limit > 100 or "-" in query["query"]:
                return 400, {"error": "Unacceptable query"}
            data = [self._record(number, query) for number in range(1, 251)[start : start + limit]]
            more = {"next": start + limit} if start + limit < 250 else {}
            return 200, {"total": 250, "offset": start, "data": data, **more}
        if (number := path.removeprefix("/graph/v1/paper/CorpusId:")).isdecimal() and int(number) <= 250:
            return 200, self._record(int(number), query)
        if path == "/api/query":
            known = query.get("id_list", ARXIV_ID).startswith(ARXIV_ID)
            return 200, _FEED.format(_ENTRY if known else "").encode()
        if path.startswith(("/pdf/", "/files/")):
            return 200, pdf(f"Full text from {path}")
        return 404, {"error": "Paper not found"}

    def _record(self, number, query):
        record = {
            "corpusId": number,
            "title": f"Paper {number}",
            "authors": [{"authorId": "1", "name": "B. Author"}],
            "year": 2020,
            "abstract": None if number == 4 else f"Abstract {number}.",
            "url": f"https://example.org/{number}",
            "externalIds": {"CorpusId": number},
            "isOpenAccess": bool(number % 2),
            "openAccessPdf": {"url": f"{self.url}/files/{number}.pdf" if number % 2 else ""},
            "citationCount": 7,
        }
        return {"paperId": f"hash{number}", **{name: record[name] for name in query["fields"].split(",")}}
