"""Writes pprof profiles field by field, as profile.proto describes them."""

from capture_file import varints

Value = int | str | bytes


class Profile:
    """Collects the fields of a profile in the order of the calls; its strings come last."""

    def __init__(self, *types: tuple[str, str]) -> None:
        self.strings = {"": 0}
        self.fields: list[bytes] = []
        self.n_functions = self.n_locations = self.n_mappings = 0
        for name, unit in types:
            self.add(1, self.message(name, unit))

    def field(self, number: int, value: Value) -> bytes:
        if isinstance(value, bytes):
            return varints(number << 3 | 2, len(value)) + value
        if isinstance(value, str):
            value = self.strings.setdefault(value, len(self.strings))
        return varints(number << 3, value % 2**64)

    def message(self, *values: Value) -> bytes:
        """Its fields are numbered from 1."""
        return b"".join(self.field(number, value) for number, value in enumerate(values, 1))

    def add(self, number: int, value: Value) -> None:
        self.fields.append(self.field(number, value))

    def mapping(self, start: int, limit: int, offset: int, path: str, build_id: str = "") -> int:
        self.n_mappings += 1
        self.add(3, self.message(self.n_mappings, start, limit, offset, path, build_id))
        return self.n_mappings

    def location(self, *functions: str, mapping: int = 0, address: int = 0) -> int:
        """FUNCTIONS start with the innermost. Ids are far apart, as where they are hashes."""
        self.n_locations += 1
        body = self.message(self.n_locations << 40, mapping, address)
        for name in functions:
            self.n_functions += 1
            self.add(5, self.message(self.n_functions, name, name, "a.c"))
            body += self.field(4, self.message(self.n_functions, len(name)))
        self.add(4, body)
        return self.n_locations << 40

    def sample(
        self,
        locations: list[int],
        values: list[int],
        labels: dict[str, str | int] | None = None,
        packed: bool = True,
    ) -> None:
        body = b""
        for number, items in ((1, locations), (2, [value % 2**64 for value in values])):
            parts: list[Value] = [varints(*items)] if packed else list(items)
            body += b"".join(self.field(number, part) for part in parts)
        for key, value in (labels or {}).items():
            label = self.field(1, key) + self.field(2 if isinstance(value, str) else 3, value)
            body += self.field(3, label)
        self.add(2, body)

    def __bytes__(self) -> bytes:
        table = b"".join(self.field(6, text.encode()) for text in self.strings)
        return b"".join(self.fields) + table
