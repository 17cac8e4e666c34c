"""redis-py against the server at REDIS_URL, in RESP2 and RESP3."""

import os
import unittest

import redis
import xxhash

MASK = 2**64 - 1


def bitmap_offsets(item, length):
    """The bit positions of docs/formats.md, from a stock XXH3."""
    digest = xxhash.xxh3_128_intdigest(item)
    low, high = digest & MASK, digest >> 64
    for i in range(length % 64):
        x = (low + i * (high | 1)) & MASK
        x = ((x ^ x >> 30) * 0xBF58476D1CE4E5B9) & MASK
        x = ((x ^ x >> 27) * 0x94D049BB133111EB) & MASK
        yield (x ^ x >> 31) * length * 8 >> 64


class Resp2(unittest.TestCase):
    protocol = 2

    def setUp(self):
        self.client = redis.from_url(os.environ["REDIS_URL"], protocol=self.protocol)
        self.addCleanup(self.client.close)
        self.client.flushall()
        self.call = self.client.execute_command

    def test_filters(self):
        bf = self.client.bf()
        self.assertTrue(bf.create("f", 1e-7, 1000, expansion=4))
        self.assertEqual(bf.add("f", "a"), 1)
        self.assertEqual(bf.madd("f", "a", "b"), [0, 1])
        self.assertEqual(bf.insert("f", ["c"], capacity=5, noCreate=True), [1])
        self.assertEqual(bf.exists("f", "c"), 1)
        self.assertEqual(bf.mexists("f", "b", "d"), [1, 0])
        self.assertEqual(bf.card("f"), 3)
        info = bf.info("f")
        if isinstance(info, dict):
            self.assertEqual((info[b"Capacity"], info[b"Expansion rate"]), (1000, 4))
        else:
            self.assertEqual((info.capacity, info.expansionRate), (1000, 4))

    def test_errors(self):
        bf = self.client.bf()
        bf.create("f", 0.0001, 1, noScale=True)
        bf.add("f", "a")
        with self.assertRaisesRegex(redis.ResponseError, "non scaling filter is full"):
            bf.add("f", "b")
        with self.assertRaisesRegex(redis.ResponseError, "item exists"):
            bf.create("f", 0.01, 1)

    def test_dump_and_load(self):
        bf = self.client.bf()
        bf.madd("f", *range(1000))
        iterator, data = bf.scandump("f", 0)
        while iterator:
            bf.loadchunk("copy", iterator, data)
            iterator, data = bf.scandump("f", iterator)
        self.assertTrue(all(bf.mexists("copy", *range(1000))))

    def test_limiters_and_counts(self):
        self.assertEqual(self.call("CL.THROTTLE", "g", 10, 10, 60), [0, 11, 10, -1, 6])
        self.assertEqual(self.call("CL.WINDOW", "w", 5, 1.5), [0, 5, 4, -1, 2])
        self.assertEqual(self.call("PF.ADD", "h", *(f"u{i}" for i in range(1001))), 1)
        self.assertEqual(self.call("PF.COUNT", "h"), 994)
        self.client.set("exported", self.call("PF.EXPORT", "h"))
        self.assertEqual(self.client.pfcount("exported"), 994)

    def test_a_client_can_read_a_bitmap_filter(self):
        items = [b"x" * length + b"%d" % length for length in range(400)]
        self.call("BM.ADD", "b", 0.001, 400, *items)
        bitmap = self.client.get("b")
        expected = bytearray(len(bitmap))
        for item in items:
            for offset in bitmap_offsets(item, len(bitmap)):
                expected[offset // 8] |= 0x80 >> offset % 8
        self.assertEqual(bitmap, expected)


class Resp3(Resp2):
    protocol = 3
