"""Sets as the bits of 64-bit words. Member i is bit i % 64 of word i // 64."""

import numpy as np

WORD = 64


def pack(members: np.ndarray) -> np.ndarray:
    """Booleans as words, along the last axis, whose length is a multiple of 64.

    >>> pack(np.arange(128) % 64 < 2)
    array([3, 3], dtype=uint64)
    """
    words = np.packbits(members.reshape(-1), bitorder="little").view("<u8")
    return words.reshape(*members.shape[:-1], -1)


def bit(member: np.ndarray) -> np.ndarray:
    """The word that holds each member alone."""
    return np.uint64(1) << (member % WORD).astype(np.uint64)


def count_by_arithmetic(words: np.ndarray) -> np.ndarray:
    """The bits set in each word, by summing pairs, then nibbles, then bytes."""
    spare = words >> np.uint64(1)
    spare &= np.uint64(0x5555555555555555)
    sums = words - spare
    np.right_shift(sums, np.uint64(2), out=spare)
    spare &= np.uint64(0x3333333333333333)
    sums &= np.uint64(0x3333333333333333)
    sums += spare
    sums += np.right_shift(sums, np.uint64(4), out=spare)
    sums &= np.uint64(0x0F0F0F0F0F0F0F0F)
    sums *= np.uint64(0x0101010101010101)
    sums >>= np.uint64(56)
    return sums.astype(np.uint8)


# numpy 1.26, which QGIS 3.40 ships, has no population count of its own.
count = getattr(np, "bitwise_count", count_by_arithmetic)


def lowest(words: np.ndarray) -> np.ndarray:
    """Each word's lowest member, or 64 if it is empty.

    >>> lowest(np.array([0b1100, 1, 0], np.uint64))
    array([ 2,  0, 64], dtype=uint8)
    """
    return count(~words & (words - np.uint64(1)))
