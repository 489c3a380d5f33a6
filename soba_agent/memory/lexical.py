"""An embedder that compares words and knows no meaning. It is for large simulations."""

import re
import zlib

from langchain_core.embeddings import Embeddings

SIZE = 256


class LexicalEmbeddings(Embeddings):
    """Feature hashing: each distinct word adds 1 or -1 at a place that its checksum chooses."""

    def embed_query(self, text: str) -> list[float]:
        vector = [0.0] * SIZE
        for word in set(re.findall(r"\w+", text.casefold())):
            rest, place = divmod(zlib.crc32(word.encode()), SIZE)
            vector[place] += 1 if rest % 2 else -1
        return vector

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [self.embed_query(text) for text in texts]
