"""The index that finds a card's holder."""

from edgeiris.storage.indexes import Cards as Cards
