import io


class Choices:
    """The fuzzer's bytes as a series of decisions."""

    def __init__(self, data):
        self.stream = io.BytesIO(data)

    def among(self, options):
        return options[int.from_bytes(self.stream.read(1 if len(options) <= 256 else 2)) % len(options)]
