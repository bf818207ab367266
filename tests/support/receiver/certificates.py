"""Makes a certificate authority, and certificates for a server on loopback and for a client."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Tls:
    certificate: Path
    key: Path
    client_ca: Path | None = None  # With it, a client must show a certificate that it signed.


@dataclass
class Certificates:
    ca: Path
    server: Path
    server_key: Path
    client: Path  # Its common name is "client".
    client_key: Path

    def tls(self, ask_client: bool = False) -> Tls:
        return Tls(self.server, self.server_key, self.ca if ask_client else None)


def make_certificates(folder: Path, names: str = "IP:127.0.0.1,DNS:localhost") -> Certificates:
    """NAMES are those for which the server's certificate holds."""
    folder.mkdir(parents=True, exist_ok=True)

    def make(name: str, *extensions: str) -> tuple[Path, Path]:
        certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
        command = ["openssl", "req", "-x509", "-config", "/dev/null", "-nodes", "-days", "30"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", f"/CN={name}"]
        command += ["-out", str(certificate), "-keyout", str(key)]
        if name != "ca":
            command += ["-CA", str(folder / "ca.pem"), "-CAkey", str(folder / "ca.key")]
        for extension in extensions:
            command += ["-addext", extension]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key

    ca, _ = make("ca", "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")
    server = make("server", f"subjectAltName={names}", "extendedKeyUsage=serverAuth")
    return Certificates(ca, *server, *make("client", "extendedKeyUsage=clientAuth"))
