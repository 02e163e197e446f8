"""The files beside haproxy.cfg: certificates, crt-lists and error pages."""

import re
from pathlib import Path

from cryptography import x509

from tests.lab.tree import Tree, decoded, rows, text, yes


class Files:
    """Writes into one folder. An unknown reference gives an empty file, which fails HAProxy's check."""

    def __init__(self, config: Tree, folder: Path) -> None:
        self.config, self.folder = config, folder
        folder.mkdir(exist_ok=True)

    def write(self, name: str, content: str) -> Path:
        """Write one file, under a name that cannot leave the folder."""
        path = self.folder / re.sub(r"[^\w.-]", "_", name)
        path.write_text(content)
        return path

    def pem(self, section: str, *refids: str) -> Path:
        """Write certificates with their keys (`cert`), authorities (`ca`) or revocation lists (`crl`)."""
        fields = {"cert": ("crt", "prv"), "ca": ("crt",), "crl": ("text",)}[section]
        parts = [decoded(self._lookup(section, refid), name) for refid in refids for name in fields]
        return self.write(f"{section}_{'_'.join(refids)}.pem", "\n".join(parts))

    def crt_list(self, primary: Tree, members: list[Tree]) -> Path:
        """Write the certificates of a primary, and of its secondaries that have `ssloffload`."""
        lines = []
        for frontend in [primary, *(m for m in members if m is not primary and yes(m, "ssloffload"))]:
            options = " ".join([*self._client_options(frontend), text(frontend, "ssl_crtlist_advanced")]).strip()
            options = f"[{options}]" if options else ""
            main = self.pem("cert", text(frontend, "ssloffloadcert"))
            lines.append(f"{main} {options} {text(frontend, 'sslsnifilter')}")
            lines += [f"{self.pem('cert', refid)} {options}" for refid in _additional(frontend)]
        return self.write(f"{text(primary, 'name')}.crt_list", "\n".join([*lines, ""]))

    def required_hosts(self, frontend: Tree) -> list[str]:
        """Return the certificate names that the `ssloffloadacl` flags make a condition of every action."""
        names = []
        flags = {"ssloffloadacl": [text(frontend, "ssloffloadcert")], "ssloffloadacladditional": _additional(frontend)}
        for flag, refids in flags.items():
            for refid in refids:
                common, alternative = _names(decoded(self._lookup("cert", refid), "crt"))
                names += common * yes(frontend, flag) + alternative * yes(frontend, f"{flag}_an")
        return names

    def error_pages(self, owner: Tree, path: str) -> list[str]:
        """Write a frontend's or backend's error pages, and return their lines."""
        stored = rows(self.config, "installedpackages/haproxy/files/item")
        pages = {text(file, "name"): decoded(file, "content") for file in stored}
        return [
            f"errorfile {code} {self.write(f'errorfile_{name}', pages[name])}"
            for row in rows(owner, f"{path}/item")
            if (name := text(row, "errorfile")) in pages
            for code in text(row, "errorcode").split(",")
        ]

    def _client_options(self, frontend: Tree) -> list[str]:
        authorities = [text(row, "cert_ca") for row in rows(frontend, "clientcert_ca/item")]
        revoked = [text(row, "cert_crl") for row in rows(frontend, "clientcert_crl/item")]
        if not authorities:
            return []
        verify = "optional" if yes(frontend, "sslclientcert-none") else "required"
        options = [f"ca-file {self.pem('ca', *authorities)} verify {verify}"]
        return [*options, f"crl-file {self.pem('crl', *revoked)}"] if revoked else options

    def _lookup(self, section: str, refid: str) -> Tree:
        return next((row for row in rows(self.config, section) if text(row, "refid") == refid), {})


def _additional(frontend: Tree) -> list[str]:
    return [text(row, "ssl_certificate") for row in rows(frontend, "ha_certificates/item")]


def _names(pem: str) -> tuple[list[str], list[str]]:
    try:
        certificate = x509.load_pem_x509_certificate(pem.encode())
    except ValueError:
        return [], []
    common = [str(name.value) for name in certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)]
    extensions = [e.value for e in certificate.extensions if isinstance(e.value, x509.SubjectAlternativeName)]
    return common, [name for extension in extensions for name in extension.get_values_for_type(x509.DNSName)]
